#pragma once

#include "rewrite/debug/moves.h"

namespace binsmith::rewrite {

// Gives the new code its lines, functions, inlined calls and variables. Returns the sections that have changed, by
// name. Throws a FormatError if the original's DWARF is damaged.
std::map<std::string, std::string> updated_dwarf(const Original& original, const Moves& moves);

// The addresses at which inlined calls are entered, in order. None if the DWARF is damaged.
std::vector<Address> starts_of_inlined_calls(const Original& original);

}  // namespace binsmith::rewrite
