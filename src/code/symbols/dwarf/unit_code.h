// What one unit says of the code that the linker kept.
#pragma once

#include "symbols/dwarf/line_table.h"
#include "symbols/dwarf/names.h"
#include "symbols/dwarf/ranges.h"

namespace binsmith::symbols::dwarf {

struct UnitScope {
  Scope scope;  // Its function, parent and file are numbered within the unit.
  Entry entry;
  std::vector<Range> ranges;
};

struct UnitCode {
  std::vector<Identity> functions;
  std::vector<UnitScope> scopes;
  std::vector<Sequence> sequences;
  std::string problem;  // If there is one, the rest may be incomplete.
};

// Where the file has code, by address. The functions below take that.
std::vector<Range> code_of(const elf::File& file);

// A linker keeps the entries of a function that it discards, and gives them an address such as 0, 1 or -1.
bool is_kept(const Range& range, std::span<const Range> code);

UnitCode read_unit_code(const Unit& unit, std::span<const Range> code);

}  // namespace binsmith::symbols::dwarf
