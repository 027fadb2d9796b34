#pragma once

#include "diff/evidence/proofs.h"
#include "diff/kinds/elf/changes.h"

namespace binsmith::diff {

// For each of the changes, the proofs that it is only in records of the build; or none.
std::vector<std::vector<Proof>> prove_strings(const Scope& scope, const ProgramPair& programs,
                                              std::span<const DataChange> changes);

}  // namespace binsmith::diff
