#pragma once

#include "archive/ar.h"
#include "diff/difference.h"
#include "diff/walk/pairing.h"

namespace binsmith::diff {

// Compares what a linker would take from two ar archives: their symbol indexes, which member supplies a symbol
// that several define, and whether their order matters.
void compare_symbol_indexes(const Scope& scope, Both<const archive::Ar*> archives, const std::vector<MemberPair>& pairs,
                            Difference& out);

}  // namespace binsmith::diff
