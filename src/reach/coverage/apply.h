// Lays coverage on a graph's blocks. A block that has run by any source stays run.
#pragma once

#include "reach/graph/graph.h"

namespace binsmith::reach {

// Runs the corpus, reads the coverage files, and notes in `harness` how much of each matched.
void add_coverage(Graph& graph, const Options& options, Harness& harness, std::vector<std::string>& warnings);

}  // namespace binsmith::reach
