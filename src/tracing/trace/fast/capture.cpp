// A call that stops for ptrace costs four switches between processes, about a hundred times what a cheap call costs by
// itself. So we keep ptrace as the supervisor, and have the process write down its ordinary calls itself.
//
// A kernel filter stops each selected call, unless it comes from one fixed address. At a process's first such stop, we
// map a small recorder there (runtime/recorder/), with memory that we share. At each stop from a new place in the code,
// we patch that place to lead into the recorder (site.h). The recorder writes the call's arguments and what they point
// to into the thread's lane, makes the call, and writes the outcome. We read the lanes whenever anything stops and at
// every tick, merge them by time, and decode the records with the same code that decodes a stopped thread. The lanes
// outlive the process, so SIGKILL loses nothing, and a call's entry is there while it hangs.
//
// Nothing depends on a call being recorded. Whatever the recorder declines, or we dare not patch, goes to the program's
// own instruction, and stops. That is the answer to every difficulty:
//
//   fork, execve, exit      They are never recorded.
//   A signal                The thread is first moved out of the recorder (evacuation.cpp).
//   A bad pointer           The recorder declines.
//   Generated code          Only files are patched (code_file.cpp).
//   A read of patched code, a filter of the program's own, or a mapping on top of ours
//                           The patches are taken out again, before it happens (precautions.cpp).
#include "trace/fast/capture.h"

#include <sys/ptrace.h>
#include <unistd.h>

#include <algorithm>

#include "base/text.h"
#include "trace/fast/hazards.h"
#include "trace/live/proc.h"

namespace binsmith::trace {
namespace {

using From = Evacuation::From;

// The last is the one that it knows itself by.
Tid innermost_id(Tid thread) {
  const std::string status = proc_file(thread, "status");
  const std::vector<std::string_view> ids = split(proc_value(status, "NSpid"), "\t");
  return ids.empty() ? thread : static_cast<Tid>(parse_number(ids.back()).value_or(0));
}

bool is_to_run_a_handler(Tid thread, int signal) {
  const std::string status = proc_file(thread, "status");
  const auto set = [&](std::string_view key) { return proc_number(status, key, 16); };
  const uint64_t arriving = signal != 0 ? uint64_t{1} << (signal - 1) : 0;
  return ((((set("SigPnd") | set("ShdPnd")) & ~set("SigBlk")) | arriving) & set("SigCgt")) != 0;
}

}  // namespace

FastCapture::Thread& FastCapture::thread_of(Tracee& tracee) {
  Thread& thread = threads_[&tracee];
  if (thread.tracee != nullptr) return thread;
  // It is our own child, or an orphan whose birth was never reported.
  const std::vector<Mapping> mappings = unclaimed_.empty() ? std::vector<Mapping>() : mappings_of(tracee.thread);
  const auto left = std::ranges::find_if(unclaimed_, [&](const Heritage& it) { return it.space->fits(mappings); });
  if (left != unclaimed_.end()) {
    thread = {{left->space->copy(), std::make_shared<FaultAction>(*left->fault_action), left->lineage}};
  } else {
    thread.space = std::make_shared<AddressSpace>(program_, files_);
  }
  thread.tracee = &tracee;
  thread.space->close();
  return thread;
}

// A record that led to another was complete before the other's time was taken. So if we leave out what is later than
// the moment at which we began to look, no effect comes before its cause.
void FastCapture::drain(const Moment& until) {
  const auto horizon = static_cast<uint64_t>(until.steady.count());
  const auto next_time = [&](Thread& thread) -> std::optional<uint64_t> {
    const std::optional<uint64_t> time = thread.reader.value().next_time();
    if (!time || *time <= horizon) return time;
    const bool is_forged = std::cmp_greater(*time, Moment::now().steady.count());
    return is_forged ? std::optional(horizon) : std::nullopt;
  };
  ready_.clear();
  for (Thread* thread : with_lanes_) {
    if (const auto time = next_time(*thread)) ready_.emplace_back(*time, thread);
  }
  std::ranges::make_heap(ready_, std::greater());
  while (!ready_.empty()) {
    std::ranges::pop_heap(ready_, std::greater());
    Thread& thread = *ready_.back().second;
    const uint64_t others = ready_.size() > 1 ? ready_.front().first : horizon;
    std::optional<uint64_t> time;
    do {
      report_next(thread, until.clock - until.steady);
      time = next_time(thread);
    } while (time && *time < others);
    if (time) {
      ready_.back().first = *time;
      std::ranges::push_heap(ready_, std::greater());
    } else {
      ready_.pop_back();
    }
  }
}

void FastCapture::report_next(Thread& thread, Time clock_offset) {
  const LaneReader::Record record = thread.reader.value().take(thread.snapshot);
  const Time time(record.header.time & (UINT64_MAX >> 2));
  Moment when{time + clock_offset, time};
  if (record.header.kind != recorder::Header::Kind::entry) {
    when.system_time = Time(record.return_.cpu_time & (UINT64_MAX >> 2));
    calls_.leave_recorded(*thread.tracee, record.return_.result, &thread.snapshot, when);
  } else if (program_.may_take(record.header.number)) {
    calls_.enter_recorded(*thread.tracee, syscall_for(native_architecture(), record.header.number),
                          std::to_array(record.entry.arguments), thread.snapshot,
                          record.entry.site + call_instruction.size(), when);
  }
}

// Without threads, only a child of vfork shares the memory, and its parent sleeps meanwhile. They take turns in one
// lane, which spares each call the question of whose it is.
void FastCapture::give_lane(Thread& thread) {
  SharedPart* shared = thread.space->shared();
  if (thread.reader || shared == nullptr || thread.space->is_closed()) return;
  recorder::Lane* lane = &shared->first_lane();
  if (thread.space->has_threads()) {
    const Tid id = thread.tracee->thread;
    lane = shared->seat(thread.lineage.may_have_other_id ? innermost_id(id) : id);
    if (lane == nullptr) return;
  } else if (const auto other = std::ranges::find(with_lanes_, thread.space, &Thread::space);
             other != with_lanes_.end()) {
    take_lane(**other);
  }
  thread.reader.emplace(*lane);
  with_lanes_.push_back(&thread);
}

void FastCapture::take_lane(Thread& thread) {
  if (!thread.reader) return;
  // A child of vfork may have run on after its parent's stop was seen.
  while (thread.reader->next_time()) report_next(thread, Moment::now().clock - Moment::now().steady);
  thread.space->shared()->unseat(thread.reader->lane());
  thread.reader.reset();
  std::erase(with_lanes_, &thread);
}

void FastCapture::end_birth(Thread& thread) { births_ -= std::exchange(thread.for_child, {}) ? 1U : 0U; }

void FastCapture::note_birth(Tracee& parent, Tracee& child) {
  Thread& maker = thread_of(parent);
  if (!maker.for_child) return;
  Thread& made = threads_[&child] = {*maker.for_child, &child};
  // If another thread has withdrawn the patches meanwhile, the child may have all of them, some or none.
  if (maker.space->is_closed()) made.space->close();
  end_birth(maker);
}

void FastCapture::note_exec(Tracee& tracee) {
  Thread& thread = thread_of(tracee);
  take_lane(thread);
  thread.space = std::make_shared<AddressSpace>(program_, files_);
  thread.fault_action = std::make_shared<FaultAction>(thread.fault_action->without_handler());
  thread.has_read_code = false;
  if (thread.lineage.shuns_recorder || tracee.own_filter.exists()) thread.space->close();
}

void FastCapture::forget(Tracee& tracee) {
  constexpr size_t most_unclaimed = 64;
  Thread& thread = thread_of(tracee);
  take_lane(thread);
  if (thread.for_child && thread.for_child->space->has_recorder()) {
    unclaimed_.push_front(*thread.for_child);
    unclaimed_.front().space = thread.for_child->space->copy();
    if (unclaimed_.size() > most_unclaimed) unclaimed_.pop_back();
  }
  end_birth(thread);
  threads_.erase(&tracee);
}

bool FastCapture::takes_call(Tracee& tracee, const SyscallInfo& info, const Moment& now) {
  Thread& thread = thread_of(tracee);
  if (takes_own_call(thread, info, now)) return true;
  drain(now);
  end_birth(thread);
  bool is_rewound = false;
  if (info.op == PTRACE_SYSCALL_INFO_SECCOMP) {
    AddressSpace& space = *thread.space;
    const Syscall& syscall = syscall_for(info.arch, info.seccomp.nr);
    Errands errands(stops_, program_, tracee.thread, info.seccomp.nr);
    prepare_for(thread, syscall, info, errands);
    // A call whose entry has been reported must not be made to start again.
    if (syscall.is_native && !tracee.has_entered && !thread.for_child) {
      if (program_.takes(syscall.number, std::to_array(info.seccomp.args)))
        space.learn(info.instruction_pointer - call_instruction.size(), errands);
      if (!thread.reader && space.has_threads() && space.shared() != nullptr && !space.is_closed() &&
          space.shared()->can_grow())
        space.shared()->grow(errands);
    }
    is_rewound = errands.were_run();
  }
  if (is_rewound) end_birth(thread);
  give_lane(thread);
  return is_rewound;
}

// Apart from the doorbell, the recorder's calls stop only while a thread stops at every call.
bool FastCapture::takes_own_call(Thread& thread, const SyscallInfo& info, const Moment& now) {
  if (!thread.space->has_recorder() || !SharedPart::is_in_recorder(info.instruction_pointer, info.stack_pointer))
    return false;
  if (!thread.reader) return true;

  const uint64_t step = info.instruction_pointer - recorder_address();
  const bool is_filters = info.op == PTRACE_SYSCALL_INFO_SECCOMP;
  if (is_filters && step != program_.directory().rung) {
    thread.space->shared()->control().clock = 0;  // The vDSO cannot tell the time by itself.
  } else if (is_filters && static_cast<recorder::Bell>(info.seccomp.args[1]) == recorder::Bell::turn) {
    thread.reader->turn();
  } else if (is_filters) {
    evacuate(thread, evacuation_of(thread), now);
  } else if (info.op == PTRACE_SYSCALL_INFO_ENTRY && step == program_.directory().call + call_instruction.size()) {
    // It makes this call as if from the program's own instruction, and we see the return ourselves.
    drain(now);
    if (const std::optional<Cpu> cpu = evacuation_of(thread).cpu) cpu->apply();
    Tracee& tracee = *thread.tracee;
    tracee.has_entered = true;
    tracee.is_in_recorded_call = tracee.awaits_entry = false;
    for (const int signal : std::exchange(thread.carriers_to_send, {})) tgkill(tracee.process, tracee.thread, signal);
  }
  return true;
}

Evacuation FastCapture::evacuation_of(const Thread& thread) const {
  return plan_evacuation(thread.tracee->thread, *thread.space, thread.reader ? &thread.reader->lane() : nullptr,
                         program_.directory());
}

void FastCapture::evacuate(Thread& thread, Evacuation evacuation, const Moment& now, int signal) {
  static const int restart_always = error_number("ERESTARTNOINTR").value();
  static const int restart_unless_handled = error_number("ERESTARTNOHAND").value();
  Tracee& tracee = *thread.tracee;
  auto& [from, cpu] = evacuation;
  const bool is_made = from == From::kernel || from == From::after_call;
  if (cpu && !is_made && from != From::program && thread.reader) thread.reader->take_back_entry();
  drain(now);
  if (!cpu) return;

  // An entry that is already in the log gets the outcome that the kernel gives when a signal comes first.
  int64_t result = is_made ? cpu->result() : -restart_always;
  if (tracee.is_in_recorded_call && result == -EINTR && tracee.wait.is_waiting()) {
    result = -restart_unless_handled;
    if (thread.reader && !is_to_run_a_handler(tracee.thread, signal) && cpu->load(thread.reader->lane())) {
      cpu->go_to(thread.reader->lane().site);
      from = From::before_call;
      tracee.wait.restart();
    }
  }
  if (from == From::kernel || from == From::program) {
    cpu->apply();
  } else {
    cpu->apply_without_call();
  }
  calls_.leave_recorded(tracee, result, nullptr, {now.clock, now.steady});
}

void FastCapture::note_pause(Tracee& tracee, const Moment& now, bool is_for_good) {
  Thread& thread = thread_of(tracee);
  const Evacuation evacuation = evacuation_of(thread);
  const bool is_in_doubt = evacuation.from == From::call && Cpu::rewinds_early && !is_for_good;
  evacuate(thread, is_in_doubt ? Evacuation() : evacuation, now);
  give_lane(thread);
}

// On AArch64 a thread at the recorder's instruction for the call may have been interrupted in it, and then only the
// kernel knows whether a handler is to see EINTR. It forgets that if we move the thread. So we hold the signal back,
// move the thread as it enters the call again, and send a signal of the same number to carry the one that we hold.
bool FastCapture::takes_signal(Tracee& tracee, siginfo_t& info, const Moment& now) {
  Thread& thread = thread_of(tracee);
  if (!thread.held_signals.empty()) unload_carrier(thread, info);
  const Evacuation evacuation = evacuation_of(thread);
  if (evacuation.from == From::call && Cpu::rewinds_early) {
    drain(now);
    if (info.si_signo == SIGSTOP) return false;
    thread.held_signals.push_back(info);
    thread.carriers_to_send.push_back(info.si_signo);
    return tracee.awaits_entry = true;
  }
  evacuate(thread, evacuation, now, info.si_signo);
  if (info.si_code > 0 && takes_fault(thread, info, evacuation)) return true;
  if (info.si_signo == SIGSEGV) thread.fault_action->note_delivery();
  return false;
}

bool FastCapture::takes_fault(Thread& thread, const siginfo_t& info, const Evacuation& evacuation) {
  AddressSpace& space = *thread.space;
  const int signal = info.si_signo;
  const bool reads_code = signal == SIGSEGV && info.si_code == SEGV_PKUERR && info.si_pkey == recorder::veil_key &&
                          space.veiled_file_at(reinterpret_cast<uint64_t>(info.si_addr)) != nullptr &&
                          !std::exchange(thread.has_read_code, true);
  const bool steps_into_stub = signal == SIGTRAP && info.si_code == TRAP_TRACE && evacuation.cpu;
  // Another thread has unmapped what the recorder was copying, or its lane, or the vDSO.
  const bool is_recorders = (signal == SIGSEGV || signal == SIGBUS) && evacuation.from != From::program;

  // Between a read of veiled code and our repair, a fault in another thread would find no handler. So a program that
  // lives on faults, as some collectors of garbage do, loses the veil. Its own fault comes again when it goes on.
  const bool is_habit = signal == SIGSEGV && info.si_code != SI_KERNEL && can_veil() && space.has_threads() &&
                        space.has_patches() && space.count_fault();
  if (!reads_code && !steps_into_stub && !is_recorders && !is_habit) return false;

  Errands errands(stops_, program_, thread.tracee->thread, std::nullopt);
  if (!is_recorders) withdraw(thread, errands);
  if (is_recorders && space.shared() != nullptr) space.shared()->control().clock = 0;
  if ((reads_code || is_recorders) && space.has_recorder()) thread.fault_action->repair(errands);
  return true;
}

// Real-time signals queue, so the one that has come may be a later one, which then waits for the carrier in its turn.
void FastCapture::unload_carrier(Thread& thread, siginfo_t& info) {
  const auto held =
      std::ranges::find_if(thread.held_signals, [&](const siginfo_t& it) { return it.si_signo == info.si_signo; });
  if (held == thread.held_signals.end() || std::ranges::count(thread.carriers_to_send, info.si_signo) > 0) return;
  const siginfo_t arrived = std::exchange(info, *held);
  thread.held_signals.erase(held);
  const bool is_carrier = arrived.si_code == SI_TKILL && (arrived.si_pid == getpid() || arrived.si_pid == 0);
  if (!is_carrier && info.si_signo >= __SIGRTMIN) thread.held_signals.push_back(arrived);
  ptrace(PTRACE_SETSIGINFO, thread.tracee->thread, 0, &info);
}

}  // namespace binsmith::trace
