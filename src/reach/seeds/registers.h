// A stopped thread's registers, on the machine that we run on.
#pragma once

#include <elf.h>
#include <sys/ptrace.h>
#include <sys/uio.h>
#include <sys/user.h>

#include <array>

#include "base/bytes.h"
#include "isa/semantics.h"

namespace binsmith::reach {

class Registers {
 public:
  explicit Registers(pid_t thread) { transfer(PTRACE_GETREGSET, thread); }
  void give_to(pid_t thread) { transfer(PTRACE_SETREGSET, thread); }

#ifdef __x86_64__
  static constexpr uint16_t machine = EM_X86_64;
  static constexpr Bytes trap = "\xcc";
  static constexpr Bytes system_call = "\x0f\x05";
  static constexpr uint64_t past_trap = 1;  // Where a thread stands once it has met one.
  static constexpr std::array<isa::Register, 7> system_call_registers = {0, 7, 6, 2, 10, 8, 9};

  auto& next_instruction() { return all_.rip; }
  auto& operator[](isa::Register number) {
    return *std::array{
        &all_.rax, &all_.rcx, &all_.rdx, &all_.rbx, &all_.rsp, &all_.rbp, &all_.rsi, &all_.rdi,
        &all_.r8,  &all_.r9,  &all_.r10, &all_.r11, &all_.r12, &all_.r13, &all_.r14, &all_.r15}[number % 16];
  }
#else
  static constexpr uint16_t machine = EM_AARCH64;
  static constexpr Bytes trap{"\0\0\x20\xd4", 4};
  static constexpr Bytes system_call{"\1\0\0\xd4", 4};
  static constexpr uint64_t past_trap = 0;
  static constexpr std::array<isa::Register, 7> system_call_registers = {8, 0, 1, 2, 3, 4, 5};

  auto& next_instruction() { return all_.pc; }
  auto& operator[](isa::Register number) { return number < std::size(all_.regs) ? all_.regs[number] : all_.sp; }
#endif

 private:
  void transfer(__ptrace_request request, pid_t thread) {
    iovec place{&all_, sizeof all_};
    ptrace(request, thread, NT_PRSTATUS, &place);
  }

  user_regs_struct all_{};
};

}  // namespace binsmith::reach
