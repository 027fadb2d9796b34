#pragma once

#include <cstdint>
#include <vector>

namespace binsmith {

struct Dominators {
  std::vector<uint32_t> order;   // The vertices that vertex 0 leads to, each after its dominator.
  std::vector<uint32_t> parent;  // By vertex: its immediate dominator.
};

// `graph` lists the successors of each vertex.
Dominators dominators_of(const std::vector<std::vector<uint32_t>>& graph);

}  // namespace binsmith
