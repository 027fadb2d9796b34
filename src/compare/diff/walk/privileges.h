#pragma once

#include "archive/container.h"
#include "diff/difference.h"

namespace binsmith::diff {

// Alerts to what a member of B may do, or lets others do, that its partner in A did not. That partner may be null.
void review_privileges(Both<const archive::Container*> containers, Both<const archive::Member*> members,
                       Difference& out);

}  // namespace binsmith::diff
