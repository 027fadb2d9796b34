// Tells a sanitizer's blocks and branches from the program's own.
#pragma once

#include "reach/graph/graph.h"

namespace binsmith::reach {

// Sets Block::is_sanitizers, folds those blocks, and takes the decision from each branch that a sanitizer added.
void mark_sanitizer_blocks(Graph& graph);

}  // namespace binsmith::reach
