#pragma once

#include "diff/both.h"
#include "diff/kinds/elf/graph.h"

namespace binsmith::diff {

// For each node, its partner on the other side, or no_node. Constants have none.
using Matching = Both<std::vector<NodeId>>;

// For each node, the name that a debug file has for it. Empty without such a file.
using LentNames = Both<std::vector<std::string_view>>;

Matching match_nodes(Both<const Graph*> graphs, const LentNames& lent, const Budget& clock);

}  // namespace binsmith::diff
