// The time in a .pyc looks like a mere record, but Python compares it with the time of the source. If they agree it
// runs the bytecode, and otherwise the source, and nothing guarantees that the two say the same: a source may have been
// patched after it was compiled. So times may differ only while each side makes the same choice.
#pragma once

#include "diff/difference.h"
#include "diff/pairing.h"

namespace binsmith::diff {

// Adds a finding to each .pyc that is run on one side and passed over on the other. `results` has one for each of the
// `pairs`, or null where they are equal.
void compare_bytecode_caches(const Scope& scope, Both<const archive::Container*> containers,
                             const std::vector<MemberPair>& pairs, std::vector<std::unique_ptr<Difference>>& results);

}  // namespace binsmith::diff
