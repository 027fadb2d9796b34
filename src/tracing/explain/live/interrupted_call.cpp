// On x86-64, /proc/TID/syscall still shows the call while the thread is stopped for the signal. On AArch64 the kernel
// forgets it first. But the number is still in x8, and a call that can be restarted has been wound back: its first
// argument is in x0 again, and the next instruction is the svc. One that cannot has -EINTR in place of that argument.
#include "explain/live/interrupted_call.h"

#include <elf.h>
#include <sys/ptrace.h>
#include <sys/uio.h>
#include <sys/user.h>

#include <algorithm>
#include <cerrno>

#include "trace/calls/memory.h"

namespace binsmith::explain {

std::optional<RawCall> interrupted_call([[maybe_unused]] trace::Tid thread) {
#if defined(__aarch64__)
  user_regs_struct registers{};
  iovec all{&registers, sizeof registers};
  // A 32-bit thread has fewer.
  if (ptrace(PTRACE_GETREGSET, thread, NT_PRSTATUS, &all) != 0 || all.iov_len != sizeof registers) return {};
  constexpr uint32_t svc = 0xd4000001;
  const bool has_failed = static_cast<int64_t>(registers.regs[0]) == -EINTR;
  if (trace::read_value<uint32_t>(thread, trace::Remote{registers.pc - (has_failed ? sizeof svc : 0)}) != svc)
    return {};
  RawCall call{.number = registers.regs[8]};
  std::copy_n(registers.regs, call.arguments.size(), call.arguments.begin());
  return call;
#else
  return {};
#endif
}

}  // namespace binsmith::explain
