// Proofs that a change within a string is incidental. Each is a rewriting under which the two sides become equal,
// applied only where there is evidence for it. That a change looks like a path or a date is not enough.
#pragma once

#include <vector>

#include "diff/difference.h"
#include "diff/scope.h"

namespace binsmith::diff {

struct Proof {
  Cause cause = Cause::build_path;
  Both<std::string> values;
};

// Empty unless the two differ only in the scope's build paths. They may be binary.
std::vector<Proof> prove_build_paths(const Scope& scope, Both<Bytes> texts);

// Empty unless two lines of text differ only in those and in the time of the build.
std::vector<Proof> prove_line(const Scope& scope, Both<Bytes> lines);

// Adds a finding for each cause among `proofs`, with the first values seen. Returns whether there was any.
bool add_proofs(const std::vector<Proof>& proofs, Difference& out);

// "old → new". Long values are cut down to the part that differs.
std::string change_text(Both<std::string_view> values);

}  // namespace binsmith::diff
