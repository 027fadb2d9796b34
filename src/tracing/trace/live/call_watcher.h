// Turns a thread's stops at system calls into events, as far as they are selected, and tampers with the calls if asked.
#pragma once

#include <map>
#include <unordered_map>

#include "trace/calls/call.h"
#include "trace/live/own_filter.h"
#include "trace/live/patient_wait.h"
#include "trace/live/source_lines.h"
#include "trace/live/stops.h"
#include "trace/live/strict_mode.h"
#include "trace/live/unwinder.h"
#include "trace/live/watch.h"

namespace binsmith::trace {

struct Tracee {
  Tracee(Tid own, Tid leader, const Style& style) : thread(own), process(leader), call(style) {}

  Tid thread;
  Tid process;
  const Syscall* syscall = nullptr;  // The one that it is in, if its return concerns us.
  uint64_t last_call = 0;            // Its number.
  bool is_reported = false;
  bool dumps_data = false;
  bool is_poked = false;
  bool took_sigsys = false;  // As its last signal.
  bool has_entered = false;  // It has stopped at a call's entry, so the filter's stop that may follow is no news.
  bool awaits_entry = false;
  bool is_in_recorded_call = false;
  std::optional<uint64_t> instruction;  // Past that call's.
  Moment entered;
  Call call;
  PatientWait wait;
  StrictMode strict;
  OwnFilter own_filter;
  const Injection* injection = nullptr;
  std::optional<HeldCall> held;  // If a hook needs its return.
  std::map<const Syscall*, uint64_t> uses;
};

class CallWatcher {
 public:
  CallWatcher(const Watch& watch, EventSink& sink) : watch_(watch), sink_(sink) {}

  // Until the next execve, calls are the work of our own child and not the command's.
  void hide_launch() { is_launching_ = true; }

  // For a stop at an entry or a return, or by the kernel filter. Returns how long to keep the thread stopped.
  Time handle_stop(Tracee& tracee, const SyscallInfo& info, const Moment& now);

  // For a call that the thread has recorded. Without a snapshot at its return, the thread must be stopped. The system
  // time of that moment is the call's.
  void enter_recorded(Tracee& tracee, const Syscall& syscall, const Registers& registers, const Snapshot& snapshot,
                      uint64_t instruction, const Moment& now);
  void leave_recorded(Tracee& tracee, int64_t value, const Snapshot* snapshot, const Moment& now);

  // From now on, nothing is reported or tampered with.
  void look_away() { is_looking_away_ = true; }

  // The thread ended inside its call, if it was in one.
  void abandon(Tracee& tracee, const Moment& now);

  void report_signal(Tracee& tracee, const siginfo_t& info, const Moment& now);

 private:
  // What the selection says of one system call.
  struct Plan {
    bool is_selected = false;
    bool never_returns = false;
    const PatientWait::Kind* wait = nullptr;
    const Condition* condition = nullptr;
    const Injection* injection = nullptr;
    std::vector<const Hook*> hooks;
  };

  const Plan& plan_for(const Syscall& syscall);
  bool acts_on_something_chosen(const Call& call) const;
  Time enter(Tracee& tracee, const Syscall& syscall, const Registers& registers, Event event, const Moment& now,
             const Snapshot* snapshot = nullptr);
  Time leave(Tracee& tracee, int64_t value, bool is_error, Event event, const Moment& now,
             const Snapshot* snapshot = nullptr);
  void hold(Tracee& tracee, const Syscall& syscall, const Registers& registers, uint64_t stack_pointer);
  void release(Tracee& tracee, std::optional<uint64_t> result, uint64_t stack_pointer);
  void punish(const Tracee& tracee, const Syscall& syscall, const Moment& now);
  void report_stack(const Tracee& tracee);

  const Watch& watch_;
  EventSink& sink_;
  bool is_launching_ = false;
  bool is_looking_away_ = false;
  std::unordered_map<const Syscall*, Plan> plans_;
  std::array<const Plan*, 512> native_plans_{};  // By number.
  Unwinder unwinder_;
  SourceLines source_lines_;
};

}  // namespace binsmith::trace
