#include "trace/fast/cpu.h"

#include <elf.h>
#include <sys/ptrace.h>
#include <sys/uio.h>

#include <algorithm>

#include "trace/calls/memory.h"
#include "trace/live/registers.h"

namespace binsmith::trace {

std::optional<Cpu> Cpu::of(Tid thread) {
  Cpu cpu;
  cpu.thread_ = thread;
  iovec all{&cpu.registers_, sizeof cpu.registers_};
  const bool is_read = ptrace(PTRACE_GETREGSET, thread, NT_PRSTATUS, &all) == 0;
  return is_read && all.iov_len == sizeof cpu.registers_ ? std::optional(cpu) : std::nullopt;
}

void Cpu::apply() const {
  user_regs_struct registers = registers_;
  iovec all{&registers, sizeof registers};
  ptrace(PTRACE_SETREGSET, thread_, NT_PRSTATUS, &all);
}

#ifdef __x86_64__

const bool Cpu::rewinds_early = false;

void Cpu::apply_without_call() {
  registers_.orig_rax = UINT64_MAX;
  apply();
}

uint64_t Cpu::pc() const { return registers_.rip; }
uint64_t Cpu::stack_pointer() const { return registers_.rsp; }
int64_t Cpu::result() const { return static_cast<int64_t>(registers_.rax); }
uint64_t Cpu::number() const { return registers_.rax; }
void Cpu::go_to(uint64_t pc) { registers_.rip = pc; }
void Cpu::set_result(int64_t result) { registers_.rax = static_cast<uint64_t>(result); }
void Cpu::set_number(uint64_t number) { registers_.rax = number; }

void Cpu::stop_stepping() {
  constexpr uint64_t trap_flag = 0x100;
  registers_.eflags &= ~trap_flag;
}

void Cpu::set_arguments(const Registers& arguments) {
  user_regs_struct& r = registers_;
  std::tie(r.rdi, r.rsi, r.rdx, r.r10, r.r8, r.r9) = std::tuple_cat(arguments);
}

// As lahf and seto leave them.
void Cpu::set_flags(uint64_t parked) {
  constexpr uint64_t low_flags = 0xd5, overflow = 0x800;
  registers_.eflags =
      (registers_.eflags & ~(low_flags | overflow)) | (parked >> 8 & low_flags) | ((parked & 1) != 0 ? overflow : 0);
}

std::optional<uint64_t> Cpu::unpark(uint64_t step, const recorder::Directory& directory) {
  if (step < directory.parked) return registers_.r11;
  const auto parked = read_value<std::array<uint64_t, 3>>(thread_, Remote{registers_.rsp - 152});
  if (!parked) return {};
  const auto [flags, site, number] = *parked;
  if (step >= directory.flags_parked) set_flags(flags);
  registers_.rax = number;
  return site;
}

bool Cpu::load(const recorder::Lane& lane) {
  user_regs_struct& r = registers_;
  set_arguments(std::to_array(lane.arguments));
  set_flags(lane.flags);
  r.rax = lane.number;
  r.rsp = lane.stack_pointer;
  size_t at = 0;
  for (auto* kept : {&r.rbx, &r.rbp, &r.r12, &r.r13, &r.r14, &r.r15}) *kept = lane.kept[at++];
  return true;
}

// Its stubs park nothing.
bool Cpu::unpark_in_stub() { return true; }  // NOLINT(readability-convert-member-functions-to-static)

#else

const bool Cpu::rewinds_early = true;

void Cpu::apply_without_call() {
  apply();
  cancel_call(thread_);
}

uint64_t Cpu::pc() const { return registers_.pc; }
uint64_t Cpu::stack_pointer() const { return registers_.sp; }
int64_t Cpu::result() const { return static_cast<int64_t>(registers_.regs[0]); }
uint64_t Cpu::number() const { return registers_.regs[8]; }
void Cpu::go_to(uint64_t pc) { registers_.pc = pc; }
void Cpu::set_result(int64_t result) { registers_.regs[0] = static_cast<uint64_t>(result); }
void Cpu::set_number(uint64_t number) { registers_.regs[8] = number; }
void Cpu::stop_stepping() {}  // NOLINT(readability-convert-member-functions-to-static): here only a debugger can.
void Cpu::set_arguments(const Registers& arguments) { std::ranges::copy(arguments, registers_.regs); }

void Cpu::set_flags(uint64_t parked) {
  constexpr uint64_t nzcv = 0xf0000000;
  registers_.pstate = (registers_.pstate & ~nzcv) | (parked & nzcv);
}

std::optional<uint64_t> Cpu::unpark(uint64_t step, const recorder::Directory& directory) {
  const uint64_t way_back = registers_.regs[17];
  if (step >= directory.parked) {
    const auto parked = read_value<std::array<uint64_t, 2>>(thread_, Remote{registers_.sp - 48});
    if (!parked) return {};
    std::tie(registers_.regs[0], registers_.regs[8]) = std::tuple_cat(*parked);
  }
  return unpark_in_stub() ? std::optional(way_back) : std::nullopt;
}

bool Cpu::load(const recorder::Lane& lane) {
  set_arguments(std::to_array(lane.arguments));
  set_flags(lane.flags);
  set_number(lane.number);
  registers_.sp = lane.stack_pointer;
  size_t at = 0;
  for (size_t index = 6; index <= 30; ++index) {
    if (index != 8 && index != 16) registers_.regs[index] = lane.kept[at++];
  }
  return unpark_in_stub();
}

// After a jump through a register, the processor expects a landing mark, which the program's code does not have there.
bool Cpu::unpark_in_stub() {
  constexpr uint64_t branch_type = 0xc00;
  registers_.pstate &= ~branch_type;
  const auto parked = read_value<std::array<uint64_t, 2>>(thread_, Remote{registers_.sp - 32});
  if (parked) std::tie(registers_.regs[16], registers_.regs[17]) = std::tuple_cat(*parked);
  return parked.has_value();
}

#endif

}  // namespace binsmith::trace
