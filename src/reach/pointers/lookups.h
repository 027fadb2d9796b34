// Ways to a function that go by its name while the program runs.
#pragma once

#include "reach/graph/graph.h"

namespace binsmith::reach {

// The routines must have their folds.
void add_lookups_by_name(Graph& graph);

}  // namespace binsmith::reach
