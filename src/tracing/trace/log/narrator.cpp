#include "trace/log/narrator.h"

#include "base/text.h"
#include "trace/log/logged_call.h"
#include "trace/log/notation.h"
#include "trace/log/syntax.h"

namespace binsmith::trace::log {
namespace {

using Kind = Record::Kind;
using Text = std::string_view;

constexpr size_t most_frames = 1024;

Text without_last_blanks(Text text) {
  while (text.ends_with(' ')) text.remove_suffix(1);
  return text;
}

}  // namespace

void Narrator::take(const Record& record) {
  if (record.kind == Kind::frame) {
    if (previous_ && frames_.size() < most_frames) frames_.push_back(parse_frame(record.arguments));
    return;
  }
  flush_frames();
  tasks_.trim();
  advance_clock(record);
  if (record.is_notice()) return take_notice(record);

  Task& task = owner_of(record);
  if (record.starts_call()) return start_call(task, record);
  if (record.kind == Kind::resumed) return resume_call(task, record);
  if (record.kind == Kind::superseded) return supersede(task, record.other);

  Event told = event(Event::Kind::signal, task.id);
  told.name = record.name;
  told.arguments = record.arguments;
  told.status = record.number;
  told.dumped_core = record.dumped_core;
  if (record.ends_task()) {
    told.kind = record.kind == Kind::exited ? Event::Kind::exited : Event::Kind::killed;
    return end(told);
  }
  if (record.kind == Kind::stop) told.kind = Event::Kind::stop;
  const SignalInfo info = signal_info_in(record.arguments);
  told.signal_info = &info;
  sink_.take(told);
}

void Narrator::finish() { flush_frames(); }

Event Narrator::event(Event::Kind kind, Tid thread) const {
  Event made = blank_;
  made.kind = kind;
  made.thread = thread;
  made.time = now_;
  return made;
}

void Narrator::advance_clock(const Record& record) {
  const Time before = now_.value_or(Time());
  switch (record.clock) {
    case Record::Clock::none: break;
    case Record::Clock::epoch: now_ = record.stamp; break;
    case Record::Clock::of_day: now_ = unwrapped(record.stamp, before); break;
    case Record::Clock::relative: now_ = std::min(before, Time::max() - record.stamp) + record.stamp; break;
  }
}

Task& Narrator::owner_of(const Record& record) {
  Task* task = record.thread != 0 ? tasks_.find(record.thread) : guess_owner(record);
  if (task == nullptr) task = &tasks_.add(record.thread);
  task->is_placed = true;
  if (task->standing == Standing::unseen || record.starts_call()) tasks_.set_standing(*task, Standing::running);
  previous_ = task->id;
  previous_had_pid_ = record.thread != 0;
  has_started_ = true;
  return *task;
}

// On a terminal, strace leaves out the pid whenever it has one task, which need not be the first.
Task* Narrator::guess_owner(const Record& record) {
  if (record.kind == Kind::superseded) {
    const Task* thread = tasks_.find(record.other);
    if (thread != nullptr && thread->leader) return tasks_.find(*thread->leader != 0 ? *thread->leader : first_id_);
  }
  Task* const previous = previous_ ? tasks_.find(*previous_) : nullptr;
  if (previous != nullptr) {
    if (!previous_had_pid_ && (previous->standing == Standing::running || !record.starts_call())) return previous;
    if (record.kind == Kind::resumed && previous->call == record.name) return previous;
  }
  Task* const leaving = record.kind == Kind::exited ? tasks_.latest_leaving() : nullptr;
  return leaving != nullptr ? leaving : tasks_.likeliest();
}

void Narrator::take_notice(const Record& record) {
  const Tid id = record.other;
  const Task* task = tasks_.find(id);
  const bool may_name_zero = !has_started_ || (record.kind != Kind::attached && tasks_.find(0) != nullptr);
  if (task == nullptr && may_name_zero && (record.kind != Kind::detached || !tells_of_births_)) {
    identify(id);
    task = tasks_.find(id);
  } else if (record.kind == Kind::attached) {
    tells_of_births_ = true;
    if (task == nullptr || task->standing == Standing::leaving) tasks_.add(id);
    task = nullptr;
  }
  if (record.kind == Kind::attached && record.number > 1) {
    attached_ = id;
    attached_threads_ = record.number - 1;
  }
  if (record.kind != Kind::detached) return;

  if (task == nullptr) {
    if (adopt_as_attached_thread(id)) end(event(Event::Kind::detached, id));
  } else if (task->standing == Standing::leaving) {
    tasks_.remove(id);  // Old versions say this of each task that exits.
  } else {
    end(event(Event::Kind::detached, id));
  }
}

void Narrator::start_call(Task& task, const Record& record) {
  if (task.unmarked_at) count_unreadable(summary_, *task.unmarked_at, "the record is cut short");
  Event entry = event(Event::Kind::entry, task.id);
  entry.name = record.name;
  entry.arguments = without_last_blanks(record.arguments);
  entry.returns_at_once = record.kind == Kind::call && record.result != "?";
  const LoggedCall call(entry);
  entry.call = &call;
  sink_.take(entry);
  if (record.kind == Kind::call) return finish_call(task, record, entry.arguments);

  tasks_.begin_call(task, record.name, entry.arguments);
  if (record.is_unmarked) task.unmarked_at = record.place;
  if (is_exec(record.name)) last_exec_ = task.id;
  if (record.name == "exit_group" || record.name == "exit") tasks_.set_standing(task, Standing::leaving);
  if (record.is_detached) end(event(Event::Kind::detached, task.id));
}

void Narrator::resume_call(Task& task, const Record& record) {
  if (task.call != record.name && is_exec(record.name)) {
    // -qqq does not say that a thread has taken its leader's place.
    const Task* thread = tasks_.find(last_exec_);
    if (thread != nullptr && thread->leader && thread->call == record.name) supersede(task, last_exec_);
  }
  // Versions differ in their spaces around the break, and pasting changes them again.
  const Text rest = trim(record.arguments, " ");
  if (task.call != record.name) return finish_call(task, record, rest);
  joined_.clear();
  joined_.reserve(task.arguments.size() + 1 + rest.size());
  joined_ += task.arguments;
  if (!rest.empty() && (joined_.ends_with(',') || rest.starts_with("=>"))) joined_ += ' ';
  joined_ += rest;
  finish_call(task, record, joined_);
  if (joined_.capacity() > MiB) std::string().swap(joined_);
}

void Narrator::finish_call(Task& task, const Record& record, Text arguments) {
  tasks_.end_call(task);
  if (is_clone(record.name)) {
    const Tid child = child_in(record);
    const Task* known = tasks_.find(child);
    // It is too late for a child that was taken to have no parent in the log.
    const bool is_late =
        known != nullptr && known->is_placed && !known->was_spawned && known->standing == Standing::running;
    if (child != 0 && child != task.early_child && !is_late) spawn(task, child, clone_flags(arguments));
    task.early_child = 0;
  }
  Event returned = event(Event::Kind::return_, task.id);
  returned.name = record.name;
  returned.arguments = arguments;
  returned.result = record.result;
  returned.error = record.error;
  returned.note = record.note;
  returned.duration = record.duration;
  returned.is_injected = record.is_injected;
  const LoggedCall call(returned);
  returned.call = &call;
  sink_.take(returned);
  if (record.result == "?" && record.error.empty()) tasks_.set_standing(task, Standing::leaving);
}

void Narrator::spawn_early(Task& parent, Tid child, Text arguments) {
  flush_frames();
  tasks_.set_early_child(parent, child);
  spawn(parent, child, clone_flags(parent.arguments) | clone_flags(arguments));
}

void Narrator::spawn(Task& parent, Tid child, uint64_t flags) {
  if (child == parent.id) return;
  Event spawned = event(Event::Kind::spawn, parent.id);
  spawned.other = child;
  spawned.is_thread = (flags & clone_thread) != 0;
  spawned.shares_files = (flags & clone_files) != 0;
  Task& task = tasks_.add(child);
  task.is_placed = task.was_spawned = tells_of_births_ = true;
  if (spawned.is_thread) task.leader = parent.leader.value_or(parent.id);
  sink_.take(spawned);
}

void Narrator::identify(Tid id) {
  flush_frames();
  Task* task = tasks_.find(0);
  if (task == nullptr) task = &tasks_.add(0);
  tasks_.rename(*task, id);
  tasks_.set_standing(*task, Standing::running);
  task->is_placed = has_started_ = true;
  if (previous_ == 0) previous_ = id;
  first_id_ = id;
  sink_.take(event(Event::Kind::identified, id));
}

bool Narrator::adopt_as_attached_thread(Tid id) {
  Task* const leader = attached_threads_ > 0 ? tasks_.find(attached_) : nullptr;
  if (leader == nullptr) return false;
  flush_frames();
  --attached_threads_;
  spawn(*leader, id, clone_thread | clone_files);
  return true;
}

void Narrator::supersede(Task& leader, Tid other) {
  if (other == leader.id) return;
  tasks_.end_call(leader);
  if (Task* thread = other != 0 ? tasks_.find(other) : nullptr) {
    const std::string call = thread->call;
    const std::string arguments = thread->arguments;
    tasks_.remove(other);
    if (!call.empty()) tasks_.begin_call(leader, call, arguments);
  }
  tasks_.set_standing(leader, Standing::running);
  Event superseded = event(Event::Kind::superseded, leader.id);
  superseded.other = other;
  sink_.take(superseded);
}

// The frames of exit_group are printed after the exit. They are dropped, so that no event follows a task's last.
void Narrator::end(const Event& last) {
  tasks_.remove(last.thread);
  previous_.reset();
  sink_.take(last);
}

void Narrator::flush_frames() {
  if (frames_.empty()) return;
  Event stack = event(Event::Kind::stack, previous_.value_or(0));
  stack.frames = frames_;
  sink_.take(stack);
  frames_.clear();
}

}  // namespace binsmith::trace::log
