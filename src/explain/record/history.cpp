#include "explain/record/history.h"

#include <utility>

#include "base/text.h"
#include "explain/record/calls.h"
#include "trace/notation.h"

namespace binsmith::explain {
namespace {

using trace::Event;
using trace::field;
using Kind = Event::Kind;

// These keep a log of any length within 300 MiB.
constexpr size_t most_processes = 300'000;
constexpr size_t most_failed_dossiers = 2000;

}  // namespace

void History::take(const Event& event) {
  ++order_;
  if (event.time) last_time_ = event.time;
  const std::string_view awaited_stack = std::exchange(awaited_stack_, {});
  if (event.kind == Kind::identified) {
    auto node = threads_.extract(0);
    if (!node) return;
    node.key() = processes_[node.mapped().process].pid = event.thread;
    threads_.insert(std::move(node));
    return;
  }
  if (event.kind == Kind::exited || event.kind == Kind::killed) return end_thread(event);

  // Without records of exits and clones, only an execve shows that a pid is in use again.
  Thread* current = &thread(event.thread);
  if (event.kind == Kind::entry && processes_[current->process].end.has_come() && event.name == "execve") {
    threads_.erase(event.thread);
    current = &thread(event.thread);
  }
  const ProcessId id = current->process;
  Process& process = processes_[id];
  process.is_seen = true;
  process.syscalls += event.kind == Kind::entry ? 1 : 0;
  if (process.end.has_come()) return;
  process.last = order_;
  current->is_stopped = event.kind == Kind::stop || (current->is_stopped && event.kind == Kind::detached);
  switch (event.kind) {
    case Kind::entry:
      current->call = event.name;
      current->arguments = event.arguments;
      return record_entry(*this, id, event);
    case Kind::return_:
      // A call that is to be restarted is still what the thread waits in.
      if (event.result != "?") current->call.clear();
      return record_return(*this, id, event);
    case Kind::signal: return deliver(id, event);
    case Kind::stack:
      if (!awaited_stack.empty())
        process.dossier->signals[awaited_stack].frames.assign(event.frames.begin(), event.frames.end());
      return;
    case Kind::spawn: return spawn(event);
    case Kind::superseded:
      std::erase_if(threads_,
                    [&](const auto& item) { return item.second.process == id && item.first != event.thread; });
      return;
    case Kind::detached: process.end.kind = End::Kind::detached; return;
    default: return;
  }
}

ProcessId History::process_of(Tid thread) const {
  const auto found = threads_.find(thread);
  return found != threads_.end() ? found->second.process : no_process;
}

History::Thread& History::thread(Tid id) {
  const auto [place, is_new] = threads_.try_emplace(id);
  if (is_new) place->second.process = add_process(id, no_process);
  return place->second;
}

ProcessId History::add_process(Tid pid, ProcessId parent) {
  auto id = static_cast<ProcessId>(processes_.size());
  if (reusable_.empty()) {
    processes_.emplace_back();
  } else {
    id = reusable_.back();
    reusable_.pop_back();
    ++forgotten_;
  }
  Process& process =
      processes_[id] = {.pid = pid, .parent = parent, .first = order_, .last = order_, .started = last_time_};
  Dossier& dossier = *(process.dossier = std::make_unique<Dossier>());
  if (parent == no_process) {
    dossier.descriptors = std::make_shared<Descriptors>(Descriptors{
        {0, {"standard input", true}}, {1, {"standard output", false, true}}, {2, {standard_error, false, true}}});
    return id;
  }
  Process& origin = processes_[parent];
  origin.children += 1;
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
    threads_[event.other] = {parent};
    return;
  }
  const ProcessId child = add_process(event.other, parent);
  const std::shared_ptr<Descriptors>& descriptors = processes_[parent].dossier->descriptors;
  processes_[child].dossier->descriptors =
      event.shares_files ? descriptors : std::make_shared<Descriptors>(*descriptors);
  threads_[event.other] = {child};
}

void History::deliver(ProcessId id, const Event& event) {
  const auto sender = static_cast<Tid>(trace::number_in(field(event.arguments, "si_pid")).value_or(-1));
  if (event.name == "SIGCHLD") {
    const std::string_view code = field(event.arguments, "si_code");
    const std::string_view status = field(event.arguments, "si_status");
    if (code == "CLD_EXITED")
      hear_of_end(id, sender, {End::Kind::exited, static_cast<int>(trace::number_in(status).value_or(0))}, false);
    if (code == "CLD_KILLED" || code == "CLD_DUMPED")
      hear_of_end(id, sender, {End::Kind::killed, 0, intern(status)}, false);
    return;
  }
  const std::string_view name = intern(event.name);
  Delivery& delivery = processes_[id].dossier->signals[name];
  delivery.count += 1;
  // A handler that reports a fault then raises it again. The fault is what matters.
  if (contains(delivery.info, "si_addr") && process_of(sender) == id) return;
  const ProcessId known_sender = process_of(sender) != no_process ? process_of(sender) : delivery.sender;
  delivery = {event.thread, std::string(event.arguments), {}, order_, known_sender, delivery.count};
  awaited_stack_ = name;
}

void History::note_sent(ProcessId sender, Tid target, std::string_view signal) {
  if (target <= 0 && signal == "SIGKILL") group_killer_ = sender;
  const ProcessId id = target > 0 ? process_of(target) : no_process;
  if (id != no_process && processes_[id].dossier && signal.starts_with("SIG"))
    processes_[id].dossier->signals[intern(signal)].sender = sender;
}

void History::end_thread(const Event& event) {
  const ProcessId id = thread(event.thread).process;
  threads_.erase(event.thread);
  Process& process = processes_[id];
  if (event.kind == Kind::killed) {
    finish(id, {End::Kind::killed, 0, intern(event.name)});
  } else if (process.pid == event.thread) {
    finish(id, {End::Kind::exited, event.status});
  }
  if (process.pid != event.thread) return;
  process.is_seen = true;
  unreaped_[event.thread] = id;
  if (id >= most_processes && !process.end.is_failure() && process.children == 0) {
    unreaped_.erase(event.thread);
    reusable_.push_back(id);
  }
}

void History::hear_of_end(ProcessId parent, Tid child, End end, bool is_reaped) {
  const auto ended = unreaped_.find(child);
  const ProcessId id = process_of(child) != no_process ? process_of(child)
                       : ended != unreaped_.end()      ? ended->second
                                                       : no_process;
  if (id == no_process || id == parent || processes_[id].pid != child) return;
  // A log may have been made without the calls that start processes.
  if (processes_[id].parent == no_process && processes_[id].first > processes_[parent].first) {
    processes_[id].parent = parent;
    processes_[parent].children += 1;
  }
  finish(id, end);
  if (!is_reaped) return;
  if (ended != unreaped_.end()) unreaped_.erase(ended);
  if (!processes_[id].is_seen) threads_.erase(child);
}

void History::finish(ProcessId id, End end) {
  Process& process = processes_[id];
  if (process.end.has_come()) return;
  process.end = end;
  process.last = order_;
  process.ended = last_time_;
  if (!end.is_failure()) {
    process.dossier.reset();
    return;
  }
  Dossier& dossier = *process.dossier;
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

void History::retire(ProcessId id) {
  failed_.push_back(id);
  if (failed_.size() <= most_failed_dossiers) return;
  processes_[failed_.front()].dossier.reset();
  failed_.pop_front();
}

}  // namespace binsmith::explain
