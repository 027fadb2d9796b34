#pragma once

#include "rewrite/copy/copy.h"

namespace binsmith::rewrite {

// Marks the copies that can take over their functions' addresses.
void redirect_pointers(const Original& original, std::span<Copy> copies);

}  // namespace binsmith::rewrite
