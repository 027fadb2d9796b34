// Writes x86-64 code for a known address, with Zydis's encoder.
#pragma once

#include <Zydis/Zydis.h>

#include <initializer_list>

#include "jit/ir/heap.h"
#include "jit/ir/machine.h"
#include "jit/ir/node.h"

namespace binsmith::jit {

struct Operand {
  enum class Kind : uint8_t { reg, memory, absolute, pooled, immediate };

  Kind kind;
  uint8_t size = 8;
  Register base = 0;
  Register index = nowhere;
  int64_t value = 0;  // The displacement, address or constant.
};

constexpr Operand reg(Register name, uint8_t size = 8) { return {Operand::Kind::reg, size, name}; }
constexpr Operand memory(Register base, int64_t offset, uint8_t size = 8) {
  return {Operand::Kind::memory, size, base, nowhere, offset};
}
constexpr Operand immediate(int64_t value) { return {.kind = Operand::Kind::immediate, .value = value}; }
// A constant that is kept after the code. The instruction must have no immediate.
constexpr Operand pooled(int64_t value) { return {.kind = Operand::Kind::pooled, .value = value}; }
constexpr Operand slot(Place place) { return memory(rsp, 8 * (place - first_slot)); }
constexpr bool is_xmm(Place place) { return place >= xmm_low && place < xmm_high; }

class Assembler {
 public:
  explicit Assembler(uint64_t address) : address_(address) { code_.reserve(4096); }

  uint64_t here() const { return address_ + code_.size(); }
  size_t instruction_count() const { return instruction_count_; }

  void emit(ZydisMnemonic mnemonic, std::initializer_list<Operand> operands);

  // Neither changes the flags. `at` may use rax.
  void load_constant(Register to, int64_t value);
  Operand at(uint64_t address, uint8_t size);

  // Copies eight bytes between any two of general registers, SSE registers and memory. May use rax.
  void copy(const Operand& to, const Operand& from);

  // Gives the address of the jump's displacement, for bind().
  uint64_t jump_if(Condition condition);
  void bind(uint64_t displacement);
  void jump(uint64_t target);
  void jump_through_rax();
  void align(unsigned boundary);

  Vector<uint8_t> finish();

 private:
  bool reaches(uint64_t target) const;
  void patch(uint64_t displacement, uint64_t target);

  struct PoolUse {
    uint64_t displacement;
    int64_t value;
  };

  uint64_t address_;
  Vector<uint8_t> code_;
  Vector<PoolUse> pool_uses_;
  size_t instruction_count_ = 0;
};

ZydisMnemonic set_if(Condition condition);
ZydisMnemonic move_if(Condition condition);

}  // namespace binsmith::jit
