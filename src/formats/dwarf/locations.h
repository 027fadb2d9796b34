// Where a variable is kept.
#pragma once

#include "dwarf/ranges.h"

namespace binsmith::dwarf {

struct Location {
  Range code;
  Bytes expression;
};

// `list` is the value of an attribute such as DW_AT_location. `section` is the unit's .debug_loc or .debug_loclists.
std::vector<Location> read_locations(const Unit& unit, const Value& list, Bytes section);

// Whether an expression means the same in another unit that has the same table of addresses. One that names a type
// does not, as it counts from its unit's start.
bool is_portable(Bytes expression, const Encoding& encoding);

}  // namespace binsmith::dwarf
