#pragma once

#include "diff/evidence/proofs.h"

namespace binsmith::diff {

// If what stands at the difference looks like a time, the builder's name, a commit, a tool's version or a random value.
std::optional<Rewriting> changed_word(const Scope& scope, const Divergence& place);

// When the two files were written, by their archives or the disk.
Both<int64_t> times_of_writing(const Scope& scope);

// Whether two counts of seconds lie within days of those.
bool are_near(Both<int64_t> written, Both<uint64_t> seconds);

// Whether they could be the times of two builds, going by the calendar alone.
bool could_be_build_times(Both<uint64_t> seconds);

}  // namespace binsmith::diff
