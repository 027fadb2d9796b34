#pragma once

#include "archive/container.h"
#include "diff/difference.h"
#include "diff/scope.h"

namespace binsmith::diff {

// Compares two containers, which need not be of one format, member by member and in parallel.
void compare_containers(const Scope& scope, Both<const archive::Container*> containers, Difference& out);

}  // namespace binsmith::diff
