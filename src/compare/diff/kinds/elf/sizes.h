#pragma once

#include "diff/difference.h"
#include "elf/file.h"

namespace binsmith::diff {

// Says where a change in size went, by section and by the functions among `out`'s details.
void explain_size(Both<const elf::File*> files, Difference& out);

}  // namespace binsmith::diff
