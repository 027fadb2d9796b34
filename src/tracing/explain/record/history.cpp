#include "explain/record/history.h"

#include <algorithm>
#include <utility>

#include "base/text.h"
#include "explain/record/calls.h"
#include "explain/record/targets.h"
#include "explain/record/waiting.h"

namespace binsmith::explain {
namespace {

using trace::Event;
using Kind = Event::Kind;

// These keep a log of any length within 300 MiB.
constexpr size_t most_active_dossiers = 10'000;
constexpr size_t most_failed_dossiers = 1000;  // Of each of two kinds.
constexpr size_t most_names = 200'000;

}  // namespace

void History::take(const Event& event) {
  ++order_;
  if (event.time) last_time_ = event.time;
  const std::string_view awaited_stack = std::exchange(awaited_stack_, {});
  if (event.kind == Kind::identified) {
    auto node = threads_.extract(0);
    if (!node) return;
    drop_thread(event.thread);
    node.key() = processes_[node.mapped().process].pid = event.thread;
    threads_.insert(std::move(node));
    return;
  }
  if (event.kind == Kind::exited || event.kind == Kind::killed) return end_thread(event);

  // Without records of exits and clones, only an execve shows that a pid is in use again, or a call after
  // the thread's own exit.
  Thread* current = &thread(event.thread);
  if (event.kind == Kind::entry && processes_[current->process].end.has_come() &&
      (event.name == "execve" || current->call == "exit_group")) {
    drop_thread(event.thread);
    current = &thread(event.thread);
  }
  const ProcessId id = current->process;
  Process& process = processes_[id];
  process.is_seen = true;
  process.syscalls += event.kind == Kind::entry ? 1 : 0;
  if (process.end.has_come()) return;
  process.last = order_;
  Dossier& dossier = dossier_of(id);
  if (current->last_wait && event.time && event.kind != Kind::stack) settle_last_wait(*current, *event.time);
  if (event.kind != Kind::detached) current->stopped_by = event.kind == Kind::stop ? intern(event.name) : "";
  switch (event.kind) {
    case Kind::entry:
      current->call = event.name;
      current->entered = order_;
      current->entered_at = event.time;
      if (!event.returns_at_once) current->action = event.call->action();
      if (const auto* lock = event.time ? locking_in(event) : nullptr)
        current->holder = holder_of(target_of(dossier, lock->file), id);
      return record_entry(*this, id, event);
    case Kind::return_:
      last_calls_.add(event);
      time_call(*current, event);
      // A call that is to be restarted is still what the thread waits in.
      if (event.has_outcome()) {
        current->last_call.swap(current->call);
        current->call.clear();
      }
      return record_return(*this, id, event);
    case Kind::signal: return deliver(id, event);
    case Kind::stack:
      if (!awaited_stack.empty())
        dossier.signals[awaited_stack].frames.assign(event.frames.begin(), event.frames.end());
      return;
    case Kind::spawn: return spawn(event);
    case Kind::superseded:
      for (auto next = threads_.begin(); next != threads_.end();) {
        const auto& [tid, other] = *next++;
        if (other.process == id && tid != event.thread) drop_thread(tid);
      }
      return;
    case Kind::detached: process.end.kind = End::Kind::detached; return;
    default: return;
  }
}

void History::time_call(Thread& thread, const Event& event) {
  Process& process = processes_[thread.process];
  std::optional<Time> duration = event.duration;
  if (!duration && event.time && thread.entered_at && *event.time > *thread.entered_at)
    duration = *event.time - *thread.entered_at;
  if (sleeps_in(event)) process.dossier->polling.note_sleep(duration, event.time, order_, process.delays);
  if (duration ? *duration < Delays::shortest : !event.time) return;
  std::optional<Delay> wait = wait_in(event, process, event.thread == process.pid);
  if (!wait) return;
  if (wait->kind == Delay::Kind::lock) wait->detail = thread.holder;
  if (!duration) return void(thread.last_wait = std::move(wait));
  wait->time = *duration;
  process.delays.add(*std::move(wait));
}

// The thread may as well have computed meanwhile, unless the call says that it waited in vain.
void History::settle_last_wait(Thread& thread, Time now) {
  Delay wait = std::exchange(thread.last_wait, {}).value();
  wait.time = now - thread.entered_at.value_or(now);
  wait.is_guess |= !wait.timed_out && wait.kind != Delay::Kind::sleep && wait.kind != Delay::Kind::lock;
  if (wait.time >= Delays::shortest) processes_[thread.process].delays.add(std::move(wait));
}

std::string History::holder_of(const std::string& subject, ProcessId asker, Claims::Match match) const {
  std::string names;
  for (const Claims::Claim* claim : claims_.on(subject, match)) {
    const Process& holder = processes_[claim->process];
    if (claim->process == asker || holder.first != claim->birth || holder.end.has_come()) continue;
    names.append(names.empty() ? "" : " or ").append(holder.with_pid());
    if (match == Claims::Match::same_port_only) names += " listens on " + claim->subject;
  }
  return names;
}

// A look at the whole run takes long, and a program that kills by the thousand is not timing out.
void History::note_what_keeps(ProcessId id, std::string_view signal, bool is_late) {
  constexpr size_t most_standstills = 50;
  Process& process = processes_[id];
  const bool is_young =
      process.started && last_time_ && *last_time_ - *process.started < std::chrono::milliseconds(200);
  if (!ask_what_keeps || !has_word("SIGTERM SIGKILL SIGALRM SIGINT SIGQUIT SIGHUP SIGABRT", signal) || is_young ||
      process.end.has_come() || !process.dossier->stuck.empty() || standstills_taken_++ >= most_standstills)
    return;
  process.dossier->told_to_end = last_time_;
  process.dossier->stuck = ask_what_keeps(id, is_late);
}

bool History::descends_from(ProcessId id, ProcessId ancestor) const {
  while (id != no_process && id != ancestor) id = processes_[id].parent;
  return id == ancestor;
}

ProcessId History::process_of(Tid thread) const {
  const auto found = threads_.find(thread);
  return found != threads_.end() ? found->second.process : no_process;
}

History::Thread& History::thread(Tid id) {
  if (latest_thread_.second == nullptr || latest_thread_.first != id) {
    const auto found = threads_.find(id);
    latest_thread_ = {id, found != threads_.end() ? &found->second : &add_thread(id, add_process(id, no_process))};
  }
  return *latest_thread_.second;
}

History::Thread& History::add_thread(Tid id, ProcessId process) {
  hold(process);
  drop_thread(id);
  return threads_[id] = {process};
}

void History::drop_thread(Tid id) {
  latest_thread_ = {};
  if (const auto node = threads_.extract(id)) release(node.mapped().process);
}

ProcessId History::hold(ProcessId id) {
  if (id != no_process) processes_[id].holds += 1;
  return id;
}

void History::release(ProcessId id) {
  for (; id != no_process && --processes_[id].holds == 0 && id >= lasting_places; id = processes_[id].parent)
    reusable_.push_back(id);
}

std::string_view History::intern(std::string_view text) {
  if (const auto found = names_.find(text); found != names_.end()) return *found;
  return names_.size() < most_names || text.starts_with("SIG") ? std::string_view(*names_.emplace(text).first) : "";
}

// Of a process that has not ended. It starts afresh if it was dropped.
Dossier& History::dossier_of(ProcessId id) {
  std::unique_ptr<Dossier>& dossier = processes_[id].dossier;
  if (dossier) return *dossier;
  dossier = std::make_unique<Dossier>();
  dossier->descriptors = std::make_shared<Descriptors>();
  active_.insert(id);
  return *dossier;
}

void History::drop_idle_dossiers() {
  std::vector<ProcessId> ids(active_.begin(), active_.end());
  const auto middle = ids.begin() + std::ssize(ids) / 2;
  std::ranges::nth_element(ids, middle, {}, [&](ProcessId id) { return processes_[id].last; });
  for (const ProcessId id : std::span(ids.begin(), middle)) {
    processes_[id].dossier.reset();
    active_.erase(id);
  }
}

ProcessId History::add_process(Tid pid, ProcessId parent) {
  if (active_.size() > most_active_dossiers) drop_idle_dossiers();
  auto id = static_cast<ProcessId>(processes_.size());
  if (reusable_.empty()) {
    processes_.emplace_back();
  } else {
    id = reusable_.front();
    reusable_.pop_front();
    ++forgotten_;
  }
  Process& process =
      processes_[id] = {.pid = pid, .parent = hold(parent), .first = order_, .last = order_, .started = last_time_};
  Dossier& dossier = dossier_of(id);
  if (parent == no_process) {
    *dossier.descriptors = {
        {0, {"standard input", true}}, {1, {"standard output", false, true}}, {2, {standard_error, false, true}}};
    return id;
  }
  Process& origin = processes_[parent];
  origin.last_spawn = order_;
  origin.dossier->progress += 1;
  process.program = origin.program;
  process.command = origin.command;
  dossier.start_folder = dossier.folder = origin.dossier->folder;
  dossier.limits = origin.dossier->limits;
  return id;
}

void History::spawn(const Event& event) {
  const ProcessId parent = process_of(event.thread);
  if (event.is_thread) {
    processes_[parent].has_threads = true;
    add_thread(event.other, parent);
    return;
  }
  const ProcessId child = add_process(event.other, parent);
  if (event.shares_files) {
    dossier_of(child).descriptors = dossier_of(parent).descriptors;
  } else {
    *dossier_of(child).descriptors = *dossier_of(parent).descriptors;
  }
  add_thread(event.other, child);
}

void History::deliver(ProcessId id, const Event& event) {
  const trace::SignalInfo& info = *event.signal_info;
  if (event.name == "SIGCHLD") return hear_of_end(id, info, false);
  const Tid sender = info.sender.value_or(-1);
  const std::string_view name = intern(event.name);
  if (process_of(sender) != id && threads_.size() < most_active_dossiers) note_what_keeps(id, name, true);
  Delivery& delivery = processes_[id].dossier->signals[name];
  delivery.count += 1;
  // A handler that reports a fault then raises it again. The fault is what matters.
  if (delivery.info.fault_address && process_of(sender) == id) return;
  const ProcessId known_sender = process_of(sender) != no_process ? hold(process_of(sender)) : delivery.sender;
  delivery = {event.thread, info, {}, order_, known_sender, delivery.count};
  awaited_stack_ = name;
}

void History::note_sent(ProcessId sender, Tid target, std::string_view signal) {
  if (target <= 0 && signal == "SIGKILL") group_killer_ = hold(sender);
  const ProcessId id = target > 0 ? process_of(target) : no_process;
  if (id == no_process || !processes_[id].dossier || !signal.starts_with("SIG")) return;
  processes_[id].dossier->signals[intern(signal)].sender = hold(sender);
  if (id != sender) note_what_keeps(id, signal, false);
}

void History::end_thread(const Event& event) {
  const ProcessId id = thread(event.thread).process;
  const bool is_leader = processes_[id].pid == event.thread;
  if (Thread& ended = thread(event.thread); ended.last_wait && event.time) settle_last_wait(ended, *event.time);
  if (event.kind == Kind::killed) {
    if (event.name == "SIGSYS") note_last_call(id);
    finish(id, {End::Kind::killed, 0, intern(event.name)});
  } else if (is_leader) {
    finish(id, {End::Kind::exited, event.status});
  }
  processes_[id].is_seen |= is_leader;
  if (is_leader && id < lasting_places && processes_[id].parent == no_process) unreaped_[event.thread] = id;
  drop_thread(event.thread);
}

// A seccomp filter that kills sends no signal that could be seen. It struck the thread that last entered a call.
void History::note_last_call(ProcessId id) {
  if (processes_[id].end.has_come()) return;
  const Thread* last = nullptr;
  for (const auto& [tid, each] : threads_) {
    if (each.process == id && (last == nullptr || each.entered > last->entered)) last = &each;
  }
  Dossier& dossier = dossier_of(id);
  dossier.died_in_last_call = !last->call.empty();
  dossier.last_call = dossier.died_in_last_call ? last->call : last->last_call;
}

void History::hear_of_end(ProcessId parent, const trace::SignalInfo& news, bool is_reaped) {
  if (!news.exit_status && news.fatal_signal.empty()) return;
  const End end = news.exit_status ? End{End::Kind::exited, *news.exit_status}
                                   : End{End::Kind::killed, 0, intern(news.fatal_signal)};
  const Tid child = news.sender.value_or(-1);
  const auto ended = unreaped_.find(child);
  const ProcessId id = process_of(child) != no_process ? process_of(child)
                       : ended != unreaped_.end()      ? ended->second
                                                       : no_process;
  if (id == no_process || id == parent || processes_[id].pid != child) return;
  // A log may have been made without the calls that start processes.
  if (processes_[id].parent == no_process && processes_[id].first > processes_[parent].first)
    processes_[id].parent = hold(parent);
  finish(id, end);
  if (!is_reaped) return;
  if (ended != unreaped_.end()) unreaped_.erase(ended);
  if (!processes_[id].is_seen || id >= lasting_places) drop_thread(child);
}

void History::finish(ProcessId id, End end) {
  Process& process = processes_[id];
  if (process.end.has_come()) return;
  process.end = end;
  process.last = order_;
  process.ended = last_time_;
  Dossier& dossier = dossier_of(id);
  active_.erase(id);
  dossier.polling.end(process.delays);
  if (process.parent != no_process && processes_[process.parent].dossier)
    note_step_of_loop(process, processes_[process.parent], order_);
  if (!end.is_failure()) {
    process.dossier.reset();
    return;
  }
  if (process.parent != no_process && processes_[process.parent].dossier)
    processes_[process.parent].dossier->last_failed_child = order_;
  if (end.kind == End::Kind::killed) {
    ProcessId& sender = dossier.signals[end.signal].sender;
    if (sender == no_process && end.signal == "SIGKILL") sender = group_killer_;
    process.was_ended_by_parent = sender != no_process && sender == process.parent;
  }
  const auto errors = dossier.descriptors->find(2);
  process.is_silenced =
      errors != dossier.descriptors->end() && errors->second.target == "/dev/null" && standard_error != "/dev/null";
  process.is_loud = process.is_loud || (end.is_crash() && !process.was_ended_by_parent);
  if (process.parent != no_process && process.is_loud && !process.is_silenced)
    processes_[process.parent].is_loud = true;
  retire(id);
}

// A crowd of quiet probes, or of parents that pass a failure on, must not push out the one that complained.
void History::retire(ProcessId id) {
  const Process& process = processes_[id];
  std::deque<ProcessId>& failed = process.is_loud && process.last_spawn == 0 ? failed_aloud_ : failed_otherwise_;
  failed.push_back(hold(id));
  if (failed.size() <= most_failed_dossiers) return;
  processes_[failed.front()].dossier.reset();
  release(failed.front());
  failed.pop_front();
}

}  // namespace binsmith::explain
