// The line tables of the old code and the new.
#pragma once

#include "dwarf/line_table.h"
#include "rewrite/debug/moves.h"

namespace binsmith::rewrite {

using Sequences = std::vector<dwarf::FullSequence>;

// The rows of the new code that came from these, by address.
Sequences moved_rows(const Sequences& old, const Moves& moves);

// Takes out what would lead a debugger to put a breakpoint on a patch. Returns whether there was any.
bool clear_patches(Sequences& old, const Moves& moves);

}  // namespace binsmith::rewrite
