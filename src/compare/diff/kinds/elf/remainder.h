// The last check of two programs in which nothing substantive was found: once each proved rewriting is applied, all
// that is left must be equal, or must have moved for a reason and without harm.
#pragma once

#include "diff/kinds/elf/program_pair.h"

namespace binsmith::diff {

using SectionPairs = std::vector<Both<const elf::Section*>>;

// What fails it is added as a consequence with nothing to follow from.
void check_remainder(const Scope& scope, const ProgramPair& programs, const SectionPairs& pairs,
                     const Rewritten& rewritten, Difference& out);

}  // namespace binsmith::diff
