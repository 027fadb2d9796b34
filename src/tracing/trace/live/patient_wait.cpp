#include "trace/live/patient_wait.h"

#include <sys/ptrace.h>

#include <algorithm>
#include <utility>

#include "trace/calls/memory.h"
#include "trace/live/proc.h"
#include "trace/live/registers.h"

namespace binsmith::trace {
namespace {

using std::chrono::milliseconds;

std::optional<Time> timeout_of(Tid thread, const PatientWait::Kind& kind, const Registers& registers) {
  if (kind.timeout < 0) return {};
  const uint64_t value = registers[static_cast<size_t>(kind.timeout)];
  if (kind.is_milliseconds) {
    if (static_cast<int>(value) < 0) return {};
    return milliseconds(static_cast<int>(value));
  }
  const auto time = value != 0 ? read_value<timespec>(thread, Remote{value}) : std::nullopt;
  if (!time || time->tv_sec < 0 || time->tv_sec > INT32_MAX) return {};
  return std::chrono::seconds(time->tv_sec) + Time(time->tv_nsec % 1'000'000'000);
}

}  // namespace

std::span<const PatientWait::Kind> PatientWait::kinds() {
  static constexpr auto all = std::to_array<Kind>({{"epoll_wait", 3, true},
                                                   {"epoll_pwait", 3, true},
                                                   {"epoll_pwait2", 3},
                                                   {"rt_sigtimedwait", 2, false, -EAGAIN},
                                                   {"semop"},
                                                   {"semtimedop", 3, false, -EAGAIN},
                                                   {"io_getevents", 4}});
  return all;
}

const PatientWait::Kind* PatientWait::kind_of(const Syscall& syscall) {
  const auto found = std::ranges::find(kinds(), syscall.name, &Kind::call);
  return syscall.is_native && found != kinds().end() ? &*found : nullptr;
}

void PatientWait::enter(Tid thread, const Kind* kind, const Registers& registers, Time now) {
  const bool goes_on = std::exchange(is_restarting_, false) && kind == kind_;
  kind_ = kind;
  if (kind == nullptr) return;
  if (!goes_on) {
    const std::optional<Time> timeout = timeout_of(thread, *kind, registers);
    deadline_ = timeout ? std::optional(now + *timeout) : std::nullopt;
  } else if (deadline_ && kind->is_milliseconds) {
    const auto index = static_cast<size_t>(kind->timeout);
    const milliseconds left = std::chrono::ceil<milliseconds>(std::max(*deadline_ - now, Time(0)));
    replaced_timeout_ = registers[index];
    set_argument(thread, index, static_cast<uint64_t>(left.count()));
  } else {
    would_overrun_ = deadline_.has_value();
  }
}

int64_t PatientWait::leave(Tid thread, int64_t result, Time now) {
  if (kind_ == nullptr) return result;
  if (const auto timeout = std::exchange(replaced_timeout_, {}))
    set_argument(thread, static_cast<size_t>(kind_->timeout), *timeout);
  const bool is_overdue = std::exchange(would_overrun_, false) && now >= *deadline_;
  if (result != -EINTR) return result;
  if (is_overdue) {
    set_result(thread, kind_->timed_out);
    return kind_->timed_out;
  }

  static const int restart_unless_handled = error_number("ERESTARTNOHAND").value();
  set_result(thread, -restart_unless_handled);
  // The kernel looks at that error only if something is pending, and another thread may have taken the signal.
  ptrace(PTRACE_INTERRUPT, thread, 0, 0);
  is_restarting_ = true;
  return -restart_unless_handled;
}

void PatientWait::end_if_overdue(Tid thread, Time now) const {
  if (would_overrun_ && now >= *deadline_) ptrace(PTRACE_INTERRUPT, thread, 0, 0);
}

void PatientWait::note_signal(Tid thread, int signal) {
  if (is_restarting_ && has_handler(thread, signal)) is_restarting_ = false;
}

}  // namespace binsmith::trace
