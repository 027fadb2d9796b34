// Decides which item of one JSON array became which of another.
#pragma once

#include <vector>

#include "base/budget.h"
#include "base/json.h"
#include "diff/both.h"

namespace binsmith::diff {

struct ItemPair {
  static constexpr size_t absent = SIZE_MAX;

  Both<size_t> indexes{absent, absent};
  bool is_moved = false;
};

// Each item of either array is in exactly one pair. Paired items may differ. The pairs come in A's order, with what B
// adds at the place where it does.
std::vector<ItemPair> pair_items(Both<const Json*> arrays, const Budget& clock);

}  // namespace binsmith::diff
