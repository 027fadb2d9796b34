// Which of a file's functions are surely code.
#pragma once

#include "program/program.h"

namespace binsmith::rewrite {

// By the index of the function.
std::vector<bool> proved_functions(const program::Program& program);

}  // namespace binsmith::rewrite
