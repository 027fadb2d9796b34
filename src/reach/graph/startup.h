// What runs before the entry, and the pointers that it leaves behind.
#pragma once

#include "reach/graph/graph.h"

namespace binsmith::reach {

// Constructors, destructors, main, and whatever else the loader or a fuzzer calls.
std::vector<Vertex> startup_roots(const Graph& graph);

// Links each variable to the pointers that start-up code may leave in it.
void add_startup_pointers(Graph& graph, const Routine& entry);

}  // namespace binsmith::reach
