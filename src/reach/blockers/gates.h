// The edges from code that ran to code that did not.
#pragma once

#include "reach/blockers/closed_ways.h"

namespace binsmith::reach {

struct Gate {
  enum class Kind : uint8_t { branch, indirect, exception };  // A switch's jump is a branch.

  Kind kind = Kind::branch;
  Vertex from = 0;
  Address address = 0;
  Vertex to = 0;
  std::optional<Vertex> table;  // Where an indirect call would find it.
  Address slot = 0;
  bool is_table_unused = false;  // The call chooses among tables, and never chose this one.
};

struct Frontier {
  std::vector<Gate> gates;  // By function, and then by address.

  // From an indirect call that did not run, to a function whose address was taken by code that did.
  std::multimap<Vertex, Vertex> hidden_calls;

  ClosedWays closed;
};

Frontier find_frontier(const Origins& origins, const std::vector<bool>& is_reachable);

}  // namespace binsmith::reach
