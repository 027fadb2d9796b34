// Makes inputs that get past the blockers.
#pragma once

#include "reach/graph/graph.h"

namespace binsmith::reach {

// Writes them into the options' folder, and notes them in `harness`. The graph must have the corpus's coverage. Returns
// the file that first ran each new block.
std::map<Vertex, std::string> make_seeds(const Graph& graph, const std::vector<bool>& is_reachable,
                                         const Options& options, Harness& harness);

}  // namespace binsmith::reach
