// Thread-local variables, which code reaches by offsets in place of addresses.
#pragma once

#include "program/image.h"
#include "program/program.h"

namespace binsmith::reach {

// Where an executable may use a variable of its own. Other uses go through a slot of the GOT.
struct ThreadLocalUse {
  Address from = 0;
  std::optional<int64_t> offset;  // From the thread pointer. None if it may be any variable.
};

std::vector<ThreadLocalUse> find_thread_local_uses(const program::Program& program, const program::Body& body);

// A module's block of them. Each has the address of its first value, which zeroed ones only seem to have.
struct ThreadLocalBlock {
  explicit ThreadLocalBlock(const elf::File& file);

  const program::Symbol* variable_at(Address address) const;
  const program::Symbol* exported(std::string_view name) const;

  program::Extent extent;  // On x86-64, it ends at an executable's thread pointer.
  Address first_zeroed = 0;
  std::vector<program::Symbol> variables;  // By address.
};

}  // namespace binsmith::reach
