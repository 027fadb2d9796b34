#pragma once

#include "diff/conditions/installers.h"
#include "diff/difference.h"
#include "diff/walk/pairing.h"

namespace binsmith::diff {

// Reports members that are in another order: as incidental, unless the order decides what gets unpacked or found.
// What it means to a linker is left to static_library.h.
void compare_order(const Scope& scope, Both<const archive::Container*> containers, const PackageKind& package,
                   Installer installer, const std::vector<MemberPair>& pairs, Difference& out);

}  // namespace binsmith::diff
