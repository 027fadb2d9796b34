#include "trace/fast/fault_action.h"

#include <sys/syscall.h>

#include "trace/live/proc.h"

namespace binsmith::trace {

void FaultAction::note(Tid thread, Remote action) { action_ = read_value<Action>(thread, action).value_or(action_); }

void FaultAction::note_delivery() {
  if ((action_.flags & SA_RESETHAND) != 0) *this = without_handler();
}

FaultAction FaultAction::without_handler() const { return is_ignored() ? *this : FaultAction(); }

bool FaultAction::is_ignored() const { return action_.handler == reinterpret_cast<uint64_t>(SIG_IGN); }

void FaultAction::repair(Errands& errands) const {
  if (action_.handler == 0 || has_handler(errands.thread(), SIGSEGV)) return;
  const uint64_t place = recorder_address() + RECORDER_PRIVATE + sizeof(uint64_t);
  write_value(errands.thread(), Remote{place}, action_);
  errands.call(SYS_rt_sigaction, SIGSEGV, place, 0, sizeof(uint64_t));
  if (!is_ignored()) errands.block(SIGSEGV);
}

}  // namespace binsmith::trace
