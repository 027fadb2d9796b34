// tar unpacks nearly anything, but a package goes to one program, which may be far more particular. dpkg creates no
// folder that it is not told of first, and knows nothing of pax. So two packages can hold the same files, and only one
// of them install.
#pragma once

#include "diff/difference.h"
#include "diff/packages/package.h"

namespace binsmith::diff {

// `scope` is the one in which the container was met, and `own` says what it is as a package itself.
Installer installer_of(const Scope& scope, const archive::Container& container, const Package& own);

// A finding for each thing that stops the installer on one side only.
void compare_obstacles(Both<const archive::Container*> containers, const Both<Package>& packages, Difference& out);

}  // namespace binsmith::diff
