#pragma once

#include "diff/evidence/properties.h"
#include "diff/kinds/elf/program_pair.h"

namespace binsmith::diff {

// All that the linker derived from the code and data of one side: segments, symbols, versions, hash tables, the dynamic
// section and the index of unwind entries. It is spelled without addresses or order, so that the two sides are equal
// here if things only moved, and differ if any of it does not follow from the rest.
Properties derived_properties(const ProgramPair& programs, Side side);

}  // namespace binsmith::diff
