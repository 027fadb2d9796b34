// Follows the differences between two builds' outputs back to the programs that brought them in.
#pragma once

#include "rebuild/origins/pair.h"
#include "rebuild/result.h"
#include "rebuild/tree.h"

namespace binsmith::rebuild {

struct Origins {
  std::vector<Origin> found;          // In the order in which they ran, with guesses last.
  std::vector<std::string> untraced;  // Outputs that differ, and lead to none.
};

Origins find_origins(Pair& pair, const Both<std::vector<Product>>& products);

}  // namespace binsmith::rebuild
