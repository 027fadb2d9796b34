// Adds counters to a function.
#pragma once

#include "profile/profile.h"
#include "rewrite/passes/liveness.h"

namespace binsmith::rewrite {

// The blocks and edges of a graph that no pass has touched, without counts. Each node's edges are in a row, the taken
// one first, after those from outside.
profile::Function shape_of(const Graph& graph);

// Returns the function's shape, in which the edges that were given counters are marked.
profile::Function add_counters(const Original& original, const Liveness& liveness, bool is_exact, Graph& graph);

// Counts the targets of its indirect calls.
void add_call_sites(const Original& original, Graph& graph, profile::Function& shape);

}  // namespace binsmith::rewrite
