#pragma once

#include <span>

#include "isa/instruction.h"

namespace binsmith::program {

// Whether this dynamic relocation's addend is an address in the file.
bool is_relative(uint16_t machine, uint32_t type);
uint32_t relative_type(uint16_t machine);

// Whether an object file's relocation is measured from its own place, in x86-64's way: the addend then makes up for
// the rest of the instruction.
bool counts_from_field(uint16_t machine, uint32_t type);

// Patches `field`, which runs to the end of its section and lies at `at`. A reference through the GOT is made to point
// at the symbol itself. Types that hold no address are left alone.
void apply_relocation(uint16_t machine, uint32_t type, std::span<char> field, Address at, Address target);

}  // namespace binsmith::program
