#pragma once

#include "diff/difference.h"
#include "elf/file.h"

namespace binsmith::diff {

// Alerts to each protection that one of two programs has and the other lacks.
void review_hardening(Both<const elf::File*> files, Difference& out);

// Whether compilers call this function only to check what a program does.
bool is_a_check(std::string_view symbol);

}  // namespace binsmith::diff
