// Finds where two texts differ, without regard to their lines.
#pragma once

#include "base/bytes.h"
#include "diff/evidence/sequence.h"

namespace binsmith::diff {

// Edits of bytes, in order, with equal bytes between any two. Each covers whole characters, and whole words unless
// those are long. Throws if `clock` runs out.
std::vector<Edit> changed_places(Both<Bytes> texts, const Budget& clock);

// Where to cut a text so as to keep at most `most` bytes before or after `at`. It is between words if that loses
// little, and always between characters.
size_t cut_before(Bytes text, size_t at, size_t most);
size_t cut_after(Bytes text, size_t at, size_t most);

inline Bytes part_of_text(Bytes text, Range range) { return text.substr(range.begin, range.size()); }

}  // namespace binsmith::diff
