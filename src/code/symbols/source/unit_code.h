// What one unit says of the code that the linker kept.
#pragma once

#include "dwarf/kept_code.h"
#include "dwarf/line_table.h"
#include "symbols/source/names.h"

namespace binsmith::symbols {

struct UnitScope {
  Scope scope;  // Its function, parent and file are numbered within the unit.
  dwarf::Entry entry;
  std::vector<dwarf::Range> ranges;
};

struct UnitCode {
  std::vector<Identity> functions;
  std::vector<UnitScope> scopes;
  std::vector<dwarf::Sequence> sequences;
  std::string problem;  // If there is one, the rest may be incomplete.
};

// `code` is from code_of().
UnitCode read_unit_code(const dwarf::Unit& unit, std::span<const dwarf::Range> code);

}  // namespace binsmith::symbols
