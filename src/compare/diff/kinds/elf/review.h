#pragma once

#include "diff/kinds/elf/program_pair.h"
#include "diff/kinds/elf/sources.h"

namespace binsmith::diff {

// Adds to the findings of two ELF files what the reviewer of an update asks for. `programs` may be null.
void review_elf(const Scope& scope, Both<const elf::File*> files, Both<const Sources*> sources,
                const ProgramPair* programs, Difference& out);

}  // namespace binsmith::diff
