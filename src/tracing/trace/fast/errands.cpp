#include "trace/fast/errands.h"

#include <sys/ptrace.h>
#include <sys/wait.h>

#include <cerrno>

#include "trace/fast/site.h"
#include "trace/live/registers.h"

namespace binsmith::trace {

// Signals stay pending meanwhile, so that no handler runs in the middle.
bool Errands::begin() {
  if (saved_ || is_lost_) return !is_lost_;
  const uint64_t all = UINT64_MAX;
  saved_ = Cpu::of(thread_);
  is_lost_ = !saved_ || ptrace(PTRACE_GETSIGMASK, thread_, sizeof mask_, &mask_) != 0 ||
             ptrace(PTRACE_SETSIGMASK, thread_, sizeof all, &all) != 0;
  return !is_lost_;
}

Errands::~Errands() {
  if (!saved_ || is_lost_) return;
  if (call_) {
    saved_->go_to(saved_->pc() - call_instruction.size());
    saved_->set_number(*call_);
  }
  saved_->apply_without_call();
  ptrace(PTRACE_SETSIGMASK, thread_, sizeof mask_, &mask_);
  if (missed_sigstop_) kill(thread_, SIGSTOP);
  if (missed_group_stop_) ptrace(PTRACE_INTERRUPT, thread_, 0, 0);
}

int64_t Errands::call_instead(int number, const Registers& arguments) {
  if (!begin()) return -ESRCH;
  Cpu cpu = saved_.value();
  cpu.set_arguments(arguments);
  cpu.apply();
  replace_call(thread_, number);
  return finish(true);
}

int64_t Errands::run(recorder::Errand errand, std::array<uint64_t, 5> arguments) {
  if (!begin()) return -ESRCH;
  const auto [a, b, c, d, e] = arguments;
  Cpu cpu = saved_.value();
  cpu.set_arguments({static_cast<uint64_t>(errand), a, b, c, d, e});
  cpu.go_to(recorder_address() + program_.directory().errand);
  cpu.stop_stepping();
  cpu.apply_without_call();
  return finish(false);
}

int64_t Errands::finish(bool is_at_return) {
  for (;;) {
    ptrace(is_at_return ? PTRACE_SYSCALL : PTRACE_CONT, thread_, 0, 0);
    const std::optional<Stop> stop = stops_.next_of(thread_);
    const int event = stop ? stop->event() : 0;
    if (stop && stop->is_at_call()) {
      const auto info = syscall_info(thread_);
      if (!info) continue;  // Its end comes next.
      return info->op == PTRACE_SYSCALL_INFO_EXIT ? info->exit.rval : static_cast<int64_t>(info->seccomp.args[2]);
    }
    if (!stop || !WIFSTOPPED(stop->status) || (event != 0 && event != PTRACE_EVENT_STOP)) {
      if (stop) stops_.put_back(*stop);
      is_lost_ = true;
      return -ESRCH;
    }
    // Any other signal that gets through is a fault of the errand's.
    if (event == 0 && WSTOPSIG(stop->status) != SIGSTOP) return -EFAULT;
    (event == 0 ? missed_sigstop_ : missed_group_stop_) = true;
  }
}

}  // namespace binsmith::trace
