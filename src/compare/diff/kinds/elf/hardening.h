#pragma once

#include "diff/difference.h"
#include "elf/file.h"

namespace binsmith::diff {

// Alerts to each protection that one of two programs has and the other lacks.
void review_hardening(Both<const elf::File*> files, Difference& out);

// Whether it is the checked form of a function, such as __strcpy_chk.
bool is_fortified(std::string_view symbol);

}  // namespace binsmith::diff
