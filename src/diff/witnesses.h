// What each side's own records say about its build, and so which values in a file they vouch for.
#pragma once

#include "diff/scope.h"
#include "diff/shapes.h"

namespace binsmith::diff {

// The times that their containers record for the pair, if they have any.
std::optional<Both<Stamp>> member_times(const Scope& scope);

// Whether each stamp was taken during the build that its side's witness dates.
bool agree(const Both<Stamp>& stamps, const Both<Stamp>& witnesses);

// The prefix that, as each package records, is replaced in this very file on installing.
std::optional<Both<std::string>> replaced_prefix(const Scope& scope);

}  // namespace binsmith::diff
