// What wait() and ptrace say of traced threads.
#pragma once

#include <sys/ptrace.h>

#include <deque>

#include "trace/event.h"

namespace binsmith::trace {

// The moment at which a thread was found stopped.
struct Moment {
  Time clock{};
  Time steady{};
  Time system_time{};  // The thread's own, if that is wanted.

  static Moment now();
};

// It may also be an end.
struct Stop {
  Tid thread = 0;
  int status = 0;
  Moment when;

  int event() const { return status >> 16; }

  // At a call's entry or return, or by a kernel filter.
  bool is_at_call() const;
};

class Stops {
 public:
  explicit Stops(bool wants_system_time) : wants_system_time_(wants_system_time) {}

  // Empty, with errno set, as wait() fails.
  std::optional<Stop> next(int flags);

  // Those of other threads wait their turn meanwhile. Empty if there is no thread left.
  std::optional<Stop> next_of(Tid thread);

  void put_back(const Stop& stop) { waiting_.push_back(stop); }
  bool has_some_waiting() const { return !waiting_.empty(); }
  bool has_one_waiting(Tid thread) const;

 private:
  std::optional<Stop> wait(int flags) const;

  bool wants_system_time_;
  std::deque<Stop> waiting_;
};

using SyscallInfo = __ptrace_syscall_info;

// Empty if the thread was killed meanwhile.
std::optional<SyscallInfo> syscall_info(Tid thread);

}  // namespace binsmith::trace
