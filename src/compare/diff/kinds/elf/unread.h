#pragma once

#include "diff/difference.h"
#include "elf/file.h"

namespace binsmith::diff {

// A section that we do not read, such as compact relocations, may hold addresses and the numbers of symbols. Its
// bytes being equal then proves nothing, unless each number stands for the same symbol and nothing moved.
void check_unread_sections(Both<const elf::File*> files, bool has_moved, Difference& out);

}  // namespace binsmith::diff
