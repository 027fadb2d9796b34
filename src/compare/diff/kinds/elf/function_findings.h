#pragma once

#include "diff/kinds/elf/changes.h"

namespace binsmith::diff {

// Adds a node for each function that changed, came or went, the heaviest first, and findings that sum them up.
void report_functions(const Scope& scope, const ProgramPair& programs, const ProgramChanges& changes, Difference& out);

}  // namespace binsmith::diff
