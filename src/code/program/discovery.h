#pragma once

#include <array>

#include "base/budget.h"
#include "program/image.h"

namespace binsmith::program {

// By address. No two parts overlap.
std::vector<Function> find_functions(const Image& image, const Budget& clock);

// The same for two builds of one program, for one machine. What they share is decoded once.
std::array<std::vector<Function>, 2> find_functions(std::array<const Image*, 2> images, const Budget& clock);

}  // namespace binsmith::program
