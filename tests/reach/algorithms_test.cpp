// The graph algorithms of `reach`, against their definitions.
#include <gtest/gtest.h>

#include <algorithm>
#include <random>

#include "base/dominators.h"
#include "reach/sums.h"

namespace binsmith::reach {
namespace {

Successors random_graph(uint32_t seed, uint32_t most_vertices) {
  std::mt19937 random(seed);
  Successors graph(1 + random() % most_vertices);
  for (size_t left = random() % (3 * graph.size()); left > 0; --left) {
    const size_t from = random() % graph.size();
    const size_t first = seed % 2 == 0 ? 0 : from;  // Half the graphs have no cycles but loops.
    graph[from].push_back(static_cast<uint32_t>(first + random() % (graph.size() - first)));
  }
  return graph;
}

std::vector<bool> reached_from(const Successors& graph, uint32_t start, uint32_t avoided = UINT32_MAX) {
  std::vector<bool> is_reached(graph.size());
  for (std::vector<uint32_t> pending = {start}; !pending.empty();) {
    const uint32_t at = pending.back();
    pending.pop_back();
    if (at == avoided || is_reached[at]) continue;
    is_reached[at] = true;
    pending.insert(pending.end(), graph[at].begin(), graph[at].end());
  }
  return is_reached;
}

TEST(ReachAlgorithms, SumsCountEachReachableVertexOnce) {
  for (uint32_t seed = 0; seed < 110; ++seed) {
    const Successors graph = random_graph(seed, seed < 100 ? 30 : 400);
    std::vector<Weight> weights(graph.size());
    for (uint64_t at = 0; at < graph.size(); ++at) weights[at] = {1, at * at, at % 3, at << 33};
    std::vector<Weight> sums(graph.size());
    for (uint32_t start = 0; start < graph.size(); ++start) {
      const std::vector<bool> is_reached = reached_from(graph, start);
      for (size_t at = 0; at < graph.size(); ++at) {
        if (is_reached[at]) std::ranges::transform(sums[start], weights[at], sums[start].begin(), std::plus());
      }
    }
    ASSERT_EQ(reachable_sums(graph, weights), sums) << "seed " << seed;
  }
}

TEST(ReachAlgorithms, ADominatorIsWhatNoPathAvoids) {
  for (uint32_t seed = 0; seed < 200; ++seed) {
    const Successors graph = random_graph(seed, 30);
    const Dominators tree = dominators_of(graph);
    ASSERT_EQ(std::ssize(tree.order), std::ranges::count(reached_from(graph, 0), true)) << "seed " << seed;
    for (const uint32_t avoided : tree.order) {
      const std::vector<bool> is_reached = reached_from(graph, 0, avoided);
      std::vector<bool> is_below(graph.size());
      for (const uint32_t at : tree.order) {
        is_below[at] = at == avoided || (at != 0 && is_below[tree.parent[at]]);
        ASSERT_NE(is_below[at], is_reached[at]) << "seed " << seed;
      }
    }
  }
}

}  // namespace
}  // namespace binsmith::reach
