#include "rewrite/passes/layout.h"

#include <llvm/Transforms/Utils/CodeLayout.h>

#include <algorithm>

namespace binsmith::rewrite {
namespace {

namespace llvm_layout = llvm::codelayout;

NodeId entry_of(const Graph& graph) { return graph.arrival_at(graph.function->address())->node; }

// The library adds counts up, and a damaged profile may hold any number.
uint64_t bounded(uint64_t count) { return std::min(count, uint64_t{1} << 44); }

}  // namespace

void split_cold(const Weights& weights, Graph& graph) {
  graph.hot = {entry_of(graph)};
  graph.cold.clear();
  for (NodeId id = 0; id < graph.nodes.size(); ++id) {
    if (id != graph.hot.front()) (weights.nodes[id] > 0 ? graph.hot : graph.cold).push_back(id);
  }
}

// Its time grows with the square of the nodes, so a huge function is ordered a stretch at a time.
void order_blocks(const Weights& weights, Graph& graph) {
  constexpr size_t longest_stretch = 2000;
  if (graph.hot.size() <= 2) return;
  // The library keeps the first in its place.
  const auto entry = std::ranges::find(graph.hot, entry_of(graph));
  std::rotate(graph.hot.begin(), entry, entry + 1);
  std::vector<uint64_t> place(graph.nodes.size(), UINT64_MAX);
  for (size_t at = 0; at < graph.hot.size(); ++at) place[graph.hot[at]] = at;
  std::vector<std::vector<llvm_layout::EdgeCount>> edges(graph.hot.size() / longest_stretch + 1);
  for (const auto& [from, to, count] : weights.edges) {
    if (place[from] != UINT64_MAX && place[from] / longest_stretch == place[to] / longest_stretch)
      edges[place[from] / longest_stretch].push_back(
          {place[from] % longest_stretch, place[to] % longest_stretch, bounded(count)});
  }
  for (size_t first = 0; first < graph.hot.size(); first += longest_stretch) {
    const std::span<NodeId> stretch =
        std::span(graph.hot).subspan(first, std::min(longest_stretch, graph.hot.size() - first));
    const std::vector<NodeId> nodes(stretch.begin(), stretch.end());
    std::vector<uint64_t> sizes;
    std::vector<uint64_t> counts;
    for (const NodeId id : nodes) {
      sizes.push_back(size_of(graph, graph.nodes[id]));
      counts.push_back(bounded(weights.nodes[id]));
    }
    if (nodes.size() > 2)
      std::ranges::transform(llvm_layout::computeExtTspLayout(sizes, counts, edges[first / longest_stretch]),
                             stretch.begin(), [&](uint64_t at) { return nodes[at]; });
  }
}

void align_loops(const Weights& weights, Graph& graph) {
  std::vector<size_t> place(graph.nodes.size(), SIZE_MAX);
  for (size_t at = 0; at < graph.hot.size(); ++at) place[graph.hot[at]] = at;
  std::vector<uint64_t> from_below(graph.nodes.size());
  for (const auto& [from, to, count] : weights.edges)
    from_below[to] += place[from] != SIZE_MAX && place[from] >= place[to] ? count : 0;
  constexpr uint64_t least_rounds = 8;
  constexpr uint64_t least_count = 10'000;
  for (const NodeId id : graph.hot) {
    const uint64_t entries = weights.nodes[id] - std::min(weights.nodes[id], from_below[id]);
    if (from_below[id] >= least_count && from_below[id] / least_rounds >= entries) graph.nodes[id].alignment = 32;
  }
}

void add_exit_stubs(const Weights& weights, Graph& graph) {
  const std::vector<NodeId> hot = graph.hot;
  std::vector<bool> is_hot(graph.nodes.size());
  for (const NodeId id : hot) is_hot[id] = true;
  for (const NodeId id : hot) {
    if (!graph.nodes[id].taken) continue;
    for (const auto& [way, count] : {std::pair(&Node::taken, weights.taken[id]), {&Node::next, weights.next[id]}}) {
      const Goal goal = graph.nodes[id].*way;
      if (count > 0 || (is_node(goal) && is_hot[goal.value])) continue;
      graph.hot.push_back(static_cast<NodeId>(graph.nodes.size()));
      graph.nodes[id].*way = to_node(graph.hot.back());
      graph.nodes.push_back({.origin = graph.last(graph.nodes[id]).address, .next = goal});
    }
  }
}

std::vector<uint64_t> order_functions(std::span<const FunctionHeat> functions, std::span<const Call> calls) {
  std::vector<uint64_t> sizes;
  std::vector<uint64_t> counts;
  for (const auto& [size, count] : functions) {
    sizes.push_back(std::max<uint64_t>(size, 1));
    counts.push_back(bounded(count));
  }
  std::vector<llvm_layout::EdgeCount> edges;
  std::vector<uint64_t> offsets;
  for (const auto& [from, to, count, offset] : calls) {
    edges.push_back({from, to, bounded(count)});
    offsets.push_back(offset);
  }
  return functions.empty() ? sizes : llvm_layout::computeCacheDirectedLayout(sizes, counts, edges, offsets);
}

}  // namespace binsmith::rewrite
