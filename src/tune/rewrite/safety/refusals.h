// Files that cannot be rewritten at all.
#pragma once

#include "program/program.h"

namespace binsmith::rewrite {

// Each throws an Error that says why. The first needs only the headers, and must pass before the file is decoded.
void refuse_unfit_file(const elf::File& file);
void refuse_run_times(const program::Program& program);

}  // namespace binsmith::rewrite
