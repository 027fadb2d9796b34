#pragma once

#include "diff/both.h"
#include "diff/kinds/elf/graph.h"

namespace binsmith::diff {

// For each node, its partner on the other side, or no_node. Constants have none.
using Matching = Both<std::vector<NodeId>>;

Matching match_nodes(Both<const Graph*> graphs, const Budget& clock);

}  // namespace binsmith::diff
