#pragma once

#include "isa/isa.h"
#include "program/image.h"

namespace binsmith::program {

// By address. No two parts overlap.
std::vector<Function> find_functions(const Image& image, const isa::Isa& isa);

}  // namespace binsmith::program
