// The few A64 encodings that move control or make addresses. Everything else is four bytes that fall through.
#pragma once

#include <cstring>

#include "isa/isa.h"

namespace binsmith::isa::a64 {

inline constexpr uint32_t nop = 0xd503201f;

struct Word {
  uint32_t bits = 0;

  explicit Word(const char* code) { std::memcpy(&bits, code, sizeof bits); }

  bool is(uint32_t mask, uint32_t value) const { return (bits & mask) == value; }
  uint32_t field(unsigned low, unsigned width) const { return bits >> low & ((1U << width) - 1); }
  int64_t signed_field(unsigned low, unsigned width) const {
    return static_cast<int32_t>(bits << (32 - low - width)) >> (32 - width);
  }

  unsigned rd() const { return field(0, 5); }
  unsigned rn() const { return field(5, 5); }
  unsigned rm() const { return field(16, 5); }

  bool is_branch_26() const { return is(0x7c000000, 0x14000000); }                                // b, bl
  bool is_branch_19() const { return is(0xff000000, 0x54000000) || is(0x7e000000, 0x34000000); }  // b.cond, cbz
  bool is_branch_14() const { return is(0x7e000000, 0x36000000); }                                // tbz
  bool is_literal_load() const { return is(0x3b000000, 0x18000000); }
  bool is_adr() const { return is(0x9f000000, 0x10000000); }
  bool is_adrp() const { return is(0x9f000000, 0x90000000); }
  bool is_add_immediate() const { return is(0xffc00000, 0x91000000); }
  bool is_offset_access() const { return is(0x3b000000, 0x39000000); }  // ldr or str [xn, #imm12]
  bool is_move() const { return is(0xffe0ffe0, 0xaa0003e0); }

  // log2 of the bytes that an offset access moves.
  unsigned access_scale() const { return is(0x04800000, 0x04800000) ? 4 : field(30, 2); }

  // The general registers that it may change, a bit each.
  uint32_t written_registers() const;
};

void complete_addresses(std::span<Instruction> code, std::span<const Block> blocks, uint32_t entry);
std::vector<TableShape> jump_tables(std::span<const Instruction> code, size_t jump);

}  // namespace binsmith::isa::a64
