// The Semi-NCA algorithm (Georgiadis, 2005), without recursion. All numbers are places in the depth-first order.
#include "base/dominators.h"

#include <algorithm>
#include <numeric>

namespace binsmith {

Dominators dominators_of(const std::vector<std::vector<uint32_t>>& graph) {
  constexpr uint32_t none = UINT32_MAX;
  Dominators result{{}, std::vector<uint32_t>(graph.size(), none)};
  std::vector<uint32_t> place(graph.size(), none);
  std::vector<uint32_t> parent;
  std::vector<std::vector<uint32_t>> predecessors;
  for (std::vector<std::pair<uint32_t, uint32_t>> stack = {{0, 0}}; !stack.empty();) {
    const auto [vertex, from] = stack.back();
    stack.pop_back();
    if (place[vertex] == none) {
      place[vertex] = static_cast<uint32_t>(result.order.size());
      result.order.push_back(vertex);
      parent.push_back(from);
      predecessors.emplace_back();
      for (const uint32_t to : graph[vertex]) stack.emplace_back(to, place[vertex]);
    }
    predecessors[place[vertex]].push_back(from);
  }

  std::vector<uint32_t> ancestor = parent;
  std::vector<uint32_t> semi(parent.size());
  std::iota(semi.begin(), semi.end(), 0);
  std::vector<uint32_t> least = semi;  // Of `semi` on the way up to `ancestor`.
  std::vector<uint32_t> path;
  for (auto at = static_cast<uint32_t>(parent.size() - 1); at > 0; --at) {
    for (const uint32_t before : predecessors[at]) {
      for (uint32_t up = before; up > at && ancestor[up] > at; up = ancestor[up]) path.push_back(up);
      for (; !path.empty(); path.pop_back()) {
        const uint32_t below = path.back();
        least[below] = std::min(least[below], least[ancestor[below]]);
        ancestor[below] = ancestor[ancestor[below]];
      }
      semi[at] = std::min(semi[at], least[before]);
    }
    least[at] = semi[at];
  }
  for (size_t at = 1; at < parent.size(); ++at) {
    while (parent[at] > semi[at]) parent[at] = parent[parent[at]];
    result.parent[result.order[at]] = result.order[parent[at]];
  }
  return result;
}

}  // namespace binsmith
