// Where the flags or the exclusive monitor hold something that is yet to be used.
#pragma once

#include "rewrite/copy/graph.h"

namespace binsmith::rewrite {

// No compiler passes flags into or out of a function, and taking that for granted makes most counters one instruction.
// Hand-written code does it, so each function reports the signs, and those concerned are done again with care.
struct Liveness {
  std::vector<isa::State> at_start;          // Of each node.
  bool takes_state = false;                  // Its callers need care.
  std::vector<Address> state_expected_from;  // These functions do.

  isa::State at(Goal goal) const { return is_node(goal) ? at_start[goal.value] : when_leaving; }
  isa::State when_leaving = 0;  // By a direct jump.
};

Liveness find_liveness(const Original& original, const Graph& graph, bool needs_care);

}  // namespace binsmith::rewrite
