// The model links an object file in a way of its own, to see its functions. A real linker heeds more: the names of
// sections, every bit of an addend, and which symbol a relocation names when several have one address.
#pragma once

#include "diff/evidence/properties.h"
#include "diff/kinds/elf/program_pair.h"

namespace binsmith::diff {

// Those facts, spelled so that they are equal if the two would link alike. Of a linked file, only its sections' names.
Properties linking_properties(const ProgramPair& programs, Side side);

}  // namespace binsmith::diff
