#pragma once

#include <set>

#include "diff/kinds/elf/placement.h"

namespace binsmith::diff {

// What was found that moves things.
struct Movers {
  bool is_reordered = false;
  const std::set<NodeId>& rewritten;  // This side's nodes whose strings changed.
};

// The first move that they do not explain, or that may not be harmless.
std::optional<Placement::Doubt> doubt_moves(const Placement& placement, const Movers& movers);

// The first address that may count from outside one table on this side, and from outside another on the other side.
std::optional<Placement::Doubt> doubt_biases(const Placement& placement, const Movers& movers, const Budget& clock);

}  // namespace binsmith::diff
