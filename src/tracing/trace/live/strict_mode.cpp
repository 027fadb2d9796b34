#include "trace/live/strict_mode.h"

#include <linux/audit.h>
#include <linux/seccomp.h>
#include <sys/prctl.h>
#include <sys/syscall.h>

#include <csignal>

#include "base/text.h"
#include "trace/live/proc.h"
#include "trace/live/registers.h"

namespace binsmith::trace {

bool StrictMode::is_asked_for_by(const Syscall& syscall, const Registers& registers) {
  const auto first = static_cast<uint32_t>(registers[0]);
  if (syscall.name == "prctl") return first == PR_SET_SECCOMP && registers[1] == SECCOMP_MODE_STRICT;
  return syscall.name == "seccomp" && first == SECCOMP_SET_MODE_STRICT && static_cast<uint32_t>(registers[1]) == 0 &&
         registers[2] == 0;
}

void StrictMode::enter(Tid thread, const Syscall& syscall, const Registers& registers) {
  // With a filter besides ours, it would be refused alone too.
  if (!is_asked_for_by(syscall, registers) || proc_number(proc_file(thread, "status"), "Seccomp_filters") > 1) return;
  state_ = State::requested;
  if (!syscall.is_native || native_architecture() != AUDIT_ARCH_X86_64) return;
  // There the mode also takes away the time stamp counter, which this call can do in its place.
  replaced_ = registers;
  replace_call(thread, SYS_prctl);
  set_argument(thread, 0, PR_SET_TSC);
  set_argument(thread, 1, PR_TSC_SIGSEGV);
}

bool StrictMode::leave(Tid thread) {
  if (state_ != State::requested) return false;
  state_ = State::on;
  if (replaced_) {
    set_argument(thread, 0, (*replaced_)[0]);
    set_argument(thread, 1, (*replaced_)[1]);
  }
  set_result(thread, 0);
  return true;
}

bool StrictMode::forbids(const Syscall& syscall) const {
  return state_ == State::on && !has_word("read write exit rt_sigreturn sigreturn", syscall.name);
}

bool StrictMode::is_only_thread(Tid thread) { return proc_number(proc_file(thread, "status"), "Threads") == 1; }

void StrictMode::punish(Tid thread, const Syscall& syscall) {
  if (is_only_thread(thread)) {
    kill(thread, SIGKILL);
  } else if (syscall.is_native) {
    // SIGKILL would end the others too.
    replace_call(thread, SYS_exit);
    set_argument(thread, 0, 128 + SIGKILL);
  } else {
    constexpr int exit_in_32_bits = 1;
    replace_call(thread, exit_in_32_bits);
  }
}

}  // namespace binsmith::trace
