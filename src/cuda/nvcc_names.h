// The two ways in which nvcc's process id gets into what it compiles. Both work on any bytes, and return them
// unchanged if they hold no such name.
#pragma once

#include <string>

#include "base/bytes.h"

namespace binsmith::cuda {

// With the varying part of each tmpxft_ file name replaced by a constant.
std::string without_temp_names(Bytes text);

// With the varying parts of each anonymous namespace and module id replaced by a constant, lengths in mangled names
// too.
std::string without_random_names(Bytes text);

}  // namespace binsmith::cuda
