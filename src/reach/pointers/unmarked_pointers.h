// Pointers that no relocation marks: absolute ones in a file with a fixed address, and distances of 32 bits in any.
#pragma once

#include "program/image.h"
#include "program/program.h"

namespace binsmith::reach {

struct UnmarkedPointer {
  Address slot = 0;
  Address target = 0;
};

// Clang turns a table of pointers to constants into one of distances from its start, which needs no relocations.
inline bool names_relative_table(std::string_view symbol) {
  return symbol.ends_with(".rel") || symbol.starts_with("reltable.");
}

// Whether a string of a few characters starts there, which no pointer looks like.
bool starts_text(const program::Image& image, Address address);

std::vector<UnmarkedPointer> absolute_pointers(const program::Program& program, const program::Region& region);

// `starts` are the addresses that anything takes or names, and both lists are sorted.
std::vector<UnmarkedPointer> relative_pointers(const program::Program& program, const program::Region& region,
                                               std::span<const Address> starts,
                                               std::span<const program::Extent> jump_tables);

// Of a literal or a table that lies at this address among the instructions. Empty if none does.
std::vector<UnmarkedPointer> pointers_in_code(const program::Program& program, Address start);

}  // namespace binsmith::reach
