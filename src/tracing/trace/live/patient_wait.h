// Keeps tracing from cutting a wait short.
//
// The kernel drops a signal that its target ignores, such as SIGCHLD, unless the target is traced. Then it wakes the
// thread, and the few calls that never restart fail with EINTR where they would have slept on. We turn that into the
// error that restarts unless a handler runs, and take the time already waited off the next attempt.
#pragma once

#include "trace/calls/call.h"

namespace binsmith::trace {

class PatientWait {
 public:
  struct Kind {
    std::string_view call;
    int timeout = -1;              // Which argument, if any.
    bool is_milliseconds = false;  // Otherwise it points at a timespec.
    int timed_out = 0;             // Its result then.
  };

  static std::span<const Kind> kinds();
  static const Kind* kind_of(const Syscall& syscall);

  void enter(Tid thread, const Kind* kind, const Registers& registers, Time now);

  // Returns the call's result, as it is now.
  int64_t leave(Tid thread, int64_t result, Time now);

  // For a recorded wait, which the thread is put back in front of.
  bool is_waiting() const { return kind_ != nullptr; }
  void restart() { is_restarting_ = true; }

  // A timespec is the program's to keep, so such a wait restarts with its whole time, and we must end it ourselves.
  void end_if_overdue(Tid thread, Time now) const;

  // With a handler, the program gets its EINTR after all, and its next wait is a new one.
  void note_signal(Tid thread, int signal);

 private:
  const Kind* kind_ = nullptr;
  std::optional<Time> deadline_;
  std::optional<uint64_t> replaced_timeout_;
  bool is_restarting_ = false;
  bool would_overrun_ = false;
};

}  // namespace binsmith::trace
