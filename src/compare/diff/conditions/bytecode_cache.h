// The time in a .pyc looks like a mere record, but Python compares it with the time of the source. If they agree it
// runs the bytecode, and otherwise the source, and nothing guarantees that the two say the same: a source may have been
// patched after it was compiled. So times may differ only while each side makes the same choice.
#pragma once

#include "diff/difference.h"
#include "diff/walk/pairing.h"

namespace binsmith::diff {

// Adds a finding to each .pyc that is run on one side and passed over on the other. `results` has one for each of the
// `pairs`, or null where they are equal. A source that is missing from a layer is left to the function below.
void compare_bytecode_caches(const Scope& scope, Both<const archive::Container*> containers, bool is_layer,
                             const std::vector<MemberPair>& pairs, std::vector<std::unique_ptr<Difference>>& results);

// The same for images, where one layer may compile what another brought. It unpacks every layer again, so it acts only
// if `out`, which has all else that was found, would be equivalent and shows a change to a module.
void compare_bytecode_across_layers(const Scope& scope, const Both<Package>& images, Difference& out);

}  // namespace binsmith::diff
