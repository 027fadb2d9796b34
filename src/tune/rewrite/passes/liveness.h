// Where the flags or the exclusive monitor hold something that is yet to be used.
#pragma once

#include "rewrite/copy/graph.h"

namespace binsmith::rewrite {

// No compiler passes flags into or out of a function, and taking that for granted makes most counters one instruction.
// Hand-written code does it, so each function reports the signs, and those concerned are done again with care.
struct PassedState {
  bool is_taken = false;                     // Its callers need care.
  std::vector<Address> expected_from;        // These functions do,
  bool is_expected_through_pointer = false;  // and with this, any that is pointed to.
};

struct Liveness {
  std::vector<isa::State> at_start;     // Of each node.
  std::vector<isa::State> before_last;  // Its last instruction.
  isa::State when_leaving = 0;          // By a direct jump.
  PassedState passed;
};

Liveness find_liveness(const Original& original, const Graph& graph, bool needs_care);

}  // namespace binsmith::rewrite
