// The executable or shared library that holds an interpreter: its code, decoded on demand, and what it cannot write.
#pragma once

#include <memory>

#include "jit/x86/instruction.h"

namespace binsmith::jit {

// Registers that code may read before writing them. Those that reach a return untouched depend on the caller: with
// -O2, a caller keeps values in any register that it knows the callee to leave alone.
struct Liveness {
  RegisterSet read = 0;
  RegisterSet returned = 0;
};

class Module {
 public:
  // Null if the address is in no loaded file. The file stays loaded from then on, as traces return into it.
  static std::unique_ptr<Module> containing(uint64_t address, Range pads);

  bool has_code_at(uint64_t address) const { return code_.contains(address) && !pads_.contains(address); }
  bool is_read_only(uint64_t address, unsigned size) const;

  // The address must be in this module's code.
  const Instruction& lifted(uint64_t address);
  std::span<const uint8_t> code_at(uint64_t address) const;

  // `returns` holds the known return addresses, innermost last.
  RegisterSet live_at(uint64_t address, std::span<const uint64_t> returns = {});

 private:
  Instruction& decoded(uint64_t address);
  bool are_flags_dead_at(uint64_t address);
  Liveness liveness(uint64_t address, int depth);
  Liveness scan(uint64_t address, RegisterSet wanted, int depth);

  Range code_;
  Range pads_;  // The static library puts them among the interpreter's code, and a return may lead there.
  Vector<Range> read_only_;
  ByAddress<Instruction> instructions_;
  std::array<std::pair<uint64_t, Instruction*>, 8192> recent_ = {};
  ByAddress<Liveness> liveness_;
};

}  // namespace binsmith::jit
