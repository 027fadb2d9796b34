#include "trace/live/own_filter.h"

#include <linux/seccomp.h>
#include <sys/prctl.h>

#include <cerrno>

#include "trace/live/registers.h"

namespace binsmith::trace {

// Libraries find out what the kernel supports by passing no program.
bool OwnFilter::is_installed_by(const Syscall& syscall, const Registers& registers) {
  const auto first = static_cast<uint32_t>(registers[0]);
  if (registers[2] == 0) return false;
  if (syscall.name == "prctl") return first == PR_SET_SECCOMP && registers[1] == SECCOMP_MODE_FILTER;
  return syscall.name == "seccomp" && first == SECCOMP_SET_MODE_FILTER;
}

void OwnFilter::enter(Tid thread, const Syscall& syscall, const Registers& registers, bool is_programs_stop) {
  const auto answer = [thread](int64_t result) {
    cancel_call(thread);
    set_result(thread, result);
  };
  // Its filter asks for a tracer, and alone it would have none.
  if (is_programs_stop) return answer(-ENOSYS);
  if (is_installed_by(syscall, registers)) {
    exists_ = true;
    spreads_ = syscall.name == "seccomp" && (registers[1] & SECCOMP_FILTER_FLAG_TSYNC) != 0;
  }
  if (syscall.name != "prctl") return;
  const auto option = static_cast<uint32_t>(registers[0]);
  gave_up_privileges_ |= option == PR_SET_NO_NEW_PRIVS && registers[1] == 1;
  const bool has_no_more = (registers[1] | registers[2] | registers[3] | registers[4]) == 0;
  // Alone, it would have what we have.
  if (option == PR_GET_SECCOMP && !exists_) answer(prctl(PR_GET_SECCOMP));
  if (option == PR_GET_NO_NEW_PRIVS && !gave_up_privileges_ && has_no_more)
    answer(prctl(PR_GET_NO_NEW_PRIVS, 0, 0, 0, 0));
}

}  // namespace binsmith::trace
