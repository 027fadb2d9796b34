// Most of a function that ran is code that did not: checks that failed, clean-ups for exceptions, rare cases. The old
// code is still there and still right, so a copy of all that is wasted room.
//
// But nothing brings control back from the old code before the function returns. That is harmless on the way out, and
// would lose the gain for good in a loop that meets one rare case. So a cold node is copied if it leads to a hot loop.
#include "rewrite/passes/leave_cold.h"

#include <algorithm>

namespace binsmith::rewrite {
namespace {

// A patch may cover the start of a block where the old code was taken for dead. And an inlined call that starts in one
// is hidden from debuggers, which would then misname the rest of it.
bool keeps_its_old_code(const Original& original, std::span<const Address> inlined_calls, const Graph& graph) {
  const size_t jump_size = original.jump_between(0).size();
  return std::ranges::none_of(graph.arrivals, [&](const Arrival& arrival) {
    const Address end = arrival.address +
                        original.encoder().landing_mark(original.image().bytes_from(arrival.address)).size() +
                        jump_size;
    const auto call = std::ranges::lower_bound(inlined_calls, arrival.address);
    const bool covers_node = arrival.node + 1 < graph.nodes.size() && graph.nodes[arrival.node + 1].origin < end;
    return arrival.is_patched && (covers_node || (call != inlined_calls.end() && *call < end));
  });
}

std::vector<bool> leading_to_hot_loops(const Graph& graph, const Weights& weights) {
  const std::vector<std::vector<NodeId>> predecessors = predecessors_in(graph);
  std::vector<bool> leads_there(graph.nodes.size());
  std::vector<NodeId> pending;
  // A jump back that runs no more often than the function is a compiler's way to place a rare block.
  const uint64_t calls = weights.nodes[graph.hot.front()];
  for (const auto& [from, to, count] : weights.edges) {
    if (to <= from && count > calls) pending.push_back(to);
  }
  while (!pending.empty()) {
    const NodeId id = pending.back();
    pending.pop_back();
    if (leads_there[id]) continue;
    leads_there[id] = true;
    pending.insert(pending.end(), predecessors[id].begin(), predecessors[id].end());
  }
  return leads_there;
}

}  // namespace

void leave_cold(const Original& original, const Weights& weights, std::span<const Address> inlined_calls,
                Graph& graph) {
  if (graph.cold.empty() || original.needs_veneers() || !keeps_its_old_code(original, inlined_calls, graph)) return;
  const std::vector<bool> is_needed = leading_to_hot_loops(graph, weights);
  std::vector<bool> stays(graph.nodes.size());
  for (const NodeId id : graph.cold) stays[id] = !is_needed[id];
  std::erase_if(graph.cold, [&](NodeId id) { return stays[id]; });

  for (Node& node : graph.nodes) {
    for (Goal* goal : {&node.taken, &node.next}) {
      if (is_node(*goal) && stays[goal->value]) *goal = {Goal::Space::old_code, graph.nodes[goal->value].origin};
    }
  }
  std::erase_if(graph.arrivals, [&](const Arrival& arrival) { return stays[arrival.node]; });
  for (auto& [jump, targets] : graph.diversions)
    std::erase_if(targets, [&](Address target) { return graph.arrival_at(target) == nullptr; });
  std::erase_if(graph.diversions, [](const auto& item) { return item.second.empty(); });
}

}  // namespace binsmith::rewrite
