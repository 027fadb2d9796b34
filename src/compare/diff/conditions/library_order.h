// When the order of a static library's members matters.
//
// A linker goes through the library in order, again and again, and takes each member that defines something still
// missing. Which members it takes does not depend on their order, as long as each symbol has one definition. The order
// in which it takes them does, and not simply: a member that moves can pull others into an earlier pass. So it is not
// enough that two members with constructors keep their places. There must be nothing for any order to decide:
//
// - No two members add to one list that the linker joins in the order of loading: constructors, destructors, or any
//   section of a name that we do not know, which a program may walk from __start_NAME.
// - No two define one symbol, be it weak or common, unless they hold the very same copy of an inline function.
#pragma once

#include "archive/ar.h"

namespace binsmith::diff {

// Why another order of this library's members could give another program. Empty if it cannot.
std::string link_order_hazard(const archive::Ar& library, const Budget& clock);

}  // namespace binsmith::diff
