// Lays a profile's counts on a graph that no pass has touched.
#pragma once

#include "profile/transfers.h"
#include "rewrite/copy/graph.h"

namespace binsmith::rewrite {

struct Weights {
  struct Edge {
    NodeId from = 0;
    NodeId to = 0;
    uint64_t count = 0;
  };

  std::vector<uint64_t> nodes;
  std::vector<uint64_t> taken;           // How often the branch at a node's end went to `taken`,
  std::vector<uint64_t> next;            // and how often control went to `next`.
  std::vector<Edge> edges;               // Between nodes, through jump tables too.
  std::vector<profile::Transfer> calls;  // With tail calls.
};

Weights weigh(const Graph& graph, const profile::Function& counts);

uint32_t size_of(const Graph& graph, const Node& node);

// How often an indirect jump lands on a patch in the old code, which jumps again.
uint64_t patched_jumps(const Graph& graph, const Weights& weights);

// In a layout such as `graph.hot` followed by `graph.cold`. Calls and returns are not counted.
uint64_t taken_branches(const Graph& graph, const Weights& weights, const isa::Encoder& encoder);

}  // namespace binsmith::rewrite
