#include "rewrite/passes/weigh.h"

#include <algorithm>

namespace binsmith::rewrite {

using isa::Flow;
using profile::Transfer;

Weights weigh(const Graph& graph, const profile::Function& counts) {
  const size_t size = graph.nodes.size();
  Weights weights{std::vector<uint64_t>(size), std::vector<uint64_t>(size), std::vector<uint64_t>(size)};
  const auto node_at = [&](Address address) { return program::last_at_or_before(graph.nodes, address, &Node::origin); };
  for (const Transfer& transfer : transfers_of(counts, graph.body)) {
    const Node* from = node_at(transfer.from);
    if (transfer.kind == Transfer::Kind::call || !graph.function->contains(transfer.to))
      weights.calls.push_back(transfer);
    if (from == nullptr || transfer.kind != Transfer::Kind::jump || graph.last(*from).address != transfer.from)
      continue;
    const auto id = static_cast<NodeId>(from - graph.nodes.data());
    if (from->taken) weights.taken[id] += transfer.count;
    const Arrival* arrival = graph.last(*from).flow == Flow::indirect_jump ? graph.arrival_at(transfer.to) : nullptr;
    if (arrival != nullptr) weights.edges.push_back({id, arrival->node, transfer.count});
  }
  for (NodeId id = 0; id < size; ++id) {
    const Node& node = graph.nodes[id];
    weights.nodes[id] = count_at(counts, node.origin);
    weights.taken[id] = std::min(weights.taken[id], weights.nodes[id]);
    weights.next[id] = node.next && node.is_next_expected ? weights.nodes[id] - weights.taken[id] : 0;
    for (const auto& [goal, count] : {std::pair(node.taken, weights.taken[id]), {node.next, weights.next[id]}}) {
      if (is_node(goal) && count > 0) weights.edges.push_back({id, static_cast<NodeId>(goal.value), count});
    }
  }
  return weights;
}

uint32_t size_of(const Graph& graph, const Node& node) {
  return static_cast<uint32_t>(graph.last(node).end() - node.origin);
}

uint64_t patched_jumps(const Graph& graph, const Weights& weights) {
  // Otherwise a jump without a table is a tail call.
  const bool has_labels = std::ranges::any_of(
      graph.arrivals, [](const Arrival& arrival) { return (arrival.ways & Arrival::pointer) != 0; });
  uint64_t total = 0;
  for (NodeId id = 0; id < graph.nodes.size(); ++id) {
    if (graph.last(graph.nodes[id]).flow != Flow::indirect_jump) continue;
    const program::JumpTable* table = graph.table_of(graph.last(graph.nodes[id]));
    if (table != nullptr ? std::ranges::count(graph.clones, table, &TableClone::table) == 0 : has_labels)
      total += weights.nodes[id];
  }
  return total;
}

uint64_t taken_branches(const Graph& graph, const Weights& weights, const isa::Encoder& encoder) {
  uint64_t total = 0;
  for (const std::vector<NodeId>* order : {&graph.hot, &graph.cold}) {
    for (size_t at = 0; at < order->size(); ++at) {
      const NodeId id = (*order)[at];
      const Node& node = graph.nodes[id];
      const Goal following = at + 1 < order->size() ? to_node((*order)[at + 1]) : Goal();
      const bool is_inverted = node.taken && node.taken == following && encoder.can_invert(graph.last(node));
      total += (is_inverted ? 0 : weights.taken[id]) + (node.next == following ? 0 : weights.next[id]);
      if (graph.last(node).flow == Flow::indirect_jump) total += weights.nodes[id];
    }
  }
  return total;
}

}  // namespace binsmith::rewrite
