// What each side's own records say about its build, and so which values in a file they vouch for.
#pragma once

#include "diff/evidence/shapes.h"
#include "diff/scope.h"

namespace binsmith::diff {

// The times that their containers record for the pair, if they have any.
std::optional<Both<Stamp>> member_times(const Scope& scope);

// Whether either has a time of day that a person would hardly choose.
bool is_from_a_clock(const Both<Stamp>& stamps);

// Whether each stamp, which follows these words, was taken during the build that its side's witness dates.
bool vouch_for(const Both<Stamp>& witnesses, const Both<Stamp>& stamps, Bytes words);

// Whether either is of a day years after its file was written.
bool is_after_the_build(const Scope& scope, const Both<Stamp>& stamps);

// The prefix that, as each package records, is replaced in this very file on installing.
std::optional<Both<std::string>> replaced_prefix(const Scope& scope);

}  // namespace binsmith::diff
