// Shows changes in lines that are too long to read, as those of minified files are: each place with what stands around
// it, and its column.
#pragma once

#include "diff/evidence/unified.h"

namespace binsmith::diff {

// Whether it replaces lines, of which one is that long.
bool changes_a_long_line(const LineDiff& diff, const Edit& edit);

// "line 1, columns 70, 9012: …old…old… → …new…new…", for the first few places in these edits.
std::string describe_places(const Scope& scope, const LineDiff& diff, std::span<const Edit> edits);

// A unified diff, in which a long line has a hunk for each place. Empty unless the options ask for detail.
std::string readable_diff(const Scope& scope, const LineDiff& diff);
std::string readable_diff(const Scope& scope, Both<Bytes> texts);

}  // namespace binsmith::diff
