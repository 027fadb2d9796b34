#include "trace/live/stops.h"

#include <sys/resource.h>
#include <sys/wait.h>

#include <algorithm>

#include "base/error.h"

namespace binsmith::trace {

Moment Moment::now() {
  return {std::chrono::system_clock::now().time_since_epoch(), std::chrono::steady_clock::now().time_since_epoch()};
}

bool Stop::is_at_call() const {
  return WIFSTOPPED(status) && (WSTOPSIG(status) == (SIGTRAP | 0x80) || event() == PTRACE_EVENT_SECCOMP);
}

std::optional<Stop> Stops::wait(int flags) const {
  int status = 0;
  rusage usage{};
  const Tid thread = wait4(-1, &status, __WALL | flags, wants_system_time_ ? &usage : nullptr);
  if (thread <= 0) return {};
  Stop stop{thread, status, Moment::now()};
  stop.when.system_time =
      std::chrono::seconds(usage.ru_stime.tv_sec) + std::chrono::microseconds(usage.ru_stime.tv_usec);
  return stop;
}

std::optional<Stop> Stops::next(int flags) {
  if (waiting_.empty()) return wait(flags);
  const Stop stop = waiting_.front();
  waiting_.pop_front();
  return stop;
}

// To wait for that thread alone could be for ever: a leader's end is reported only once the others' have been taken.
std::optional<Stop> Stops::next_of(Tid thread) {
  for (;;) {
    const std::optional<Stop> stop = wait(0);
    if (!stop && errno == EINTR) continue;
    if (!stop || stop->thread == thread) return stop;
    if (stop->event() == PTRACE_EVENT_EXIT) {
      ptrace(PTRACE_CONT, stop->thread, 0, 0);
    } else {
      put_back(*stop);
    }
  }
}

bool Stops::has_one_waiting(Tid thread) const { return std::ranges::count(waiting_, thread, &Stop::thread) > 0; }

std::optional<SyscallInfo> syscall_info(Tid thread) {
  SyscallInfo info{};
  if (ptrace(PTRACE_GET_SYSCALL_INFO, thread, sizeof info, &info) > 0) return info;
  if (errno == EIO) throw Error("tracing needs Linux 5.3 or later");
  return {};
}

}  // namespace binsmith::trace
