// Adds counters to a function.
#pragma once

#include "profile/profile.h"
#include "rewrite/passes/liveness.h"

namespace binsmith::rewrite {

// Returns the function's shape, in which the edges that were given counters are marked. Its calls must end nodes.
profile::Function add_counters(const Original& original, const Liveness& liveness, bool is_exact, Graph& graph);

// Counts the targets of its indirect calls.
void add_call_sites(const Original& original, Graph& graph, profile::Function& shape);

}  // namespace binsmith::rewrite
