// Proves what a jump reads from its table. The model's guess is enough to find code, but a clone of the table that is
// too short, or of the wrong table, would send the jump anywhere.
#pragma once

#include <optional>
#include <span>

#include "isa/instruction.h"

namespace binsmith::isa {

struct TableLoad {
  size_t instruction = 0;           // Its index in the run.
  std::optional<uint64_t> entries;  // The most that a comparison lets it read.
  bool may_change_flags = false;    // The next instruction sets them all.
  std::optional<unsigned> base;     // The register that must hold the table's address, if one must.
};

// For x86-64. `run` ends in the indirect jump, has no taken branch, and is only ever entered at its start.
std::optional<TableLoad> prove_table_load(std::span<const Instruction> run);

enum class Definition : uint8_t { none, address, other };

// What the instruction does to the register. With `address`, that is the instruction's target.
Definition definition_of(const Instruction& instruction, unsigned base);

}  // namespace binsmith::isa
