#pragma once

#include "rewrite/passes/weigh.h"

namespace binsmith::rewrite {

// Gives each jump table that ran, and whose use can be proved, a clone that leads straight to the new code.
void clone_tables(const Original& original, const Weights& weights, Graph& graph);

}  // namespace binsmith::rewrite
