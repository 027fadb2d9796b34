#pragma once

#include "diff/kinds/elf/program_pair.h"

namespace binsmith::diff {

// Whether other modules link with it. Some libraries can also be run.
bool is_library(const elf::File& file);

// Alerts to what B no longer offers other modules, and what it newly asks of them. `programs` may be null.
void review_linkage(Both<const elf::File*> files, const ProgramPair* programs, Difference& out);

}  // namespace binsmith::diff
