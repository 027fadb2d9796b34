#pragma once

#include <cstring>
#include <span>

#include "isa/instruction.h"

namespace binsmith::isa {

// What one machine's ELF relocations mean.
struct RelocationTypes {
  uint32_t relative;    // Its addend is an address in the file.
  uint32_t irelative;   // Its addend is the address of a function that returns the value.
  uint32_t tls_module;  // The first of the two slots that locate a thread-local variable.

  // Whether the psABI had it when this was written.
  bool (*is_known)(uint32_t type);

  // Whether the loader fills it with something that locates a thread-local variable.
  bool (*is_thread_local)(uint32_t type);

  // Patches `field` of an object file, which runs to the end of its section and lies at `at`. A reference through the
  // GOT is made to point at the symbol itself. Types that hold no address are left alone.
  void (*apply)(uint32_t type, std::span<char> field, Address at, Address target);

  bool is_relative(uint32_t type) const { return type == relative || type == irelative; }
};

extern const RelocationTypes x86_64_relocations, aarch64_relocations;

// Replaces `width` bits from bit `low` of a little-endian field of `size` bytes.
inline void put_bits(std::span<char> field, size_t size, unsigned low, unsigned width, uint64_t value) {
  if (field.size() < size) return;
  const uint64_t mask = (width == 64 ? ~uint64_t{0} : (uint64_t{1} << width) - 1) << low;
  uint64_t bits = 0;
  std::memcpy(&bits, field.data(), size);
  bits = (bits & ~mask) | (value << low & mask);
  std::memcpy(field.data(), &bits, size);
}

}  // namespace binsmith::isa
