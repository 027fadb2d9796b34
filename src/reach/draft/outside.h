// Which code may act outside its process. A draft would give it thousands of made-up names and commands.
#pragma once

#include "reach/graph/graph.h"

namespace binsmith::reach {

// For each vertex, whether it may lead to running a program, or to changing a file.
std::vector<bool> find_ways_outside(const Graph& graph);

}  // namespace binsmith::reach
