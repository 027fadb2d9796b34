#pragma once

#include "rewrite/debug/moves.h"

namespace binsmith::rewrite {

// Gives the new code its lines, functions, inlined calls and variables. Throws a FormatError, with `out` unchanged, if
// the original's DWARF is damaged.
void update_dwarf(const Original& original, const Moves& moves, ElfWriter& out);

}  // namespace binsmith::rewrite
