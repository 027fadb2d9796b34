// A linker keeps the entries of a function that it discards, and gives them an address such as 0, 1 or -1.
#pragma once

#include "dwarf/ranges.h"

namespace binsmith::dwarf {

// Where a linked file has code, by address.
std::vector<Range> code_of(const elf::File& file);

bool is_kept(const Range& range, std::span<const Range> code);

}  // namespace binsmith::dwarf
