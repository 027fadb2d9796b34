#pragma once

#include <vector>

#include "base/bytes.h"

namespace binsmith {

// A link-time address.
using Address = uint64_t;

}  // namespace binsmith

namespace binsmith::isa {

// Where control goes after an instruction.
enum class Flow : uint8_t { next, call, indirect_call, branch, jump, indirect_jump, return_, stop };

// What an instruction does with its `target`.
enum class Use : uint8_t {
  none,
  control,  // Calls it or jumps to it.
  access,   // Loads from it or stores to it.
  address,  // Computes it.
  page,     // Computes the 4 KiB page that a later instruction completes.
};

struct Instruction {
  Address address = 0;
  Address target = 0;
  const char* code = nullptr;
  uint8_t size = 0;
  Flow flow = Flow::next;
  Use use = Use::none;
  uint8_t access_size = 0;  // In bytes, if known.

  // Where the target is encoded. A size of zero means bit fields that only the Isa knows.
  uint8_t field_offset = 0;
  uint8_t field_size = 0;

  // Where fields of 32 bits or more start that would be addresses in code that is not position-independent; or zero.
  uint8_t displacement_offset = 0;
  uint8_t immediate_offset = 0;

  Bytes bytes() const { return {code, size}; }
  Address end() const { return address + size; }
  bool falls_through() const { return flow <= Flow::branch; }
};

// Instructions that run together. A call does not end a block, unless it never returns.
struct Block {
  uint32_t first = 0;  // Indexes into the function's instructions.
  uint32_t count = 0;
  std::vector<uint32_t> successors;  // Indexes of blocks. A fall-through comes first.
};

}  // namespace binsmith::isa
