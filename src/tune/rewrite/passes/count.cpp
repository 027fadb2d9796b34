// Chooses the edges that get counters.
//
// What flows into a block flows out of it, so in the textbook the edges of a spanning tree need none (Knuth, 1973). But
// frames are abandoned all the time: by exit, by exceptions and longjmp, by a crash. The balance then invents a path
// from that place to the function's return, and gives runs to lines that never ran. So do increments that racing
// threads lose. A coverage report cannot live with that, so we keep to three rules, under which every error is on the
// low side, and a block that never ran always comes to zero:
//
//  - A call leaves the function, and its return enters it anew. Each way out has a counter, as late as it can stand.
//  - A block's count is worked out backwards, as the sum of its ways out.
//  - So one way into each block needs no counter. It is the rest of that block's count, and must come from outside or
//    from a block that dominates it: if that one never ran, neither did this, and there is no rest.
//
// The entry is counted all the same, so that calls are always right. In exact mode every edge is, atomically.
#include "rewrite/passes/count.h"

#include <algorithm>
#include <utility>

#include "base/dominators.h"

namespace binsmith::rewrite {
namespace {

using profile::Edge;
using profile::outside;

// Each node's edges are in a row, the taken one first, after those of the arrivals.
std::vector<Edge> edges_of(const Graph& graph) {
  std::vector<Edge> edges;
  edges.reserve(graph.arrivals.size() + 2 * graph.nodes.size());
  const auto block_of = [](Goal goal) { return is_node(goal) ? static_cast<uint32_t>(goal.value) : outside; };
  for (const Arrival& arrival : graph.arrivals) edges.push_back({outside, arrival.node});
  for (uint32_t id = 0; id < graph.nodes.size(); ++id) {
    const Node& node = graph.nodes[id];
    if (node.taken) edges.push_back({id, block_of(node.taken)});
    edges.push_back({id, node.is_next_expected ? block_of(node.next) : outside});
  }
  return edges;
}

class CounterPlacer {
 public:
  CounterPlacer(const Original& original, const Liveness& liveness, Graph& graph)
      : original_(original),
        liveness_(liveness),
        graph_(graph),
        edges_(edges_of(graph)),
        in_degree_(graph.nodes.size()),
        before_(graph.nodes.size()),
        after_(graph.nodes.size()) {
    for (uint32_t index = 0; index < edges_.size(); ++index) {
      edges_[index].has_counter = can_count(state_at(index));
      if (edges_[index].to != outside) in_degree_[edges_[index].to] += 1;
    }
  }

  void spare_one_way_into_each_block() {
    // As vertices, blocks count from one, which makes `outside` vertex zero.
    std::vector<std::vector<uint32_t>> successors(graph_.nodes.size() + 1);
    for (const Edge& edge : edges_) successors[edge.from + 1].push_back(edge.to + 1);
    const std::vector<uint32_t> dominator = dominators_of(successors).parent;
    std::vector<bool> is_spared(graph_.nodes.size());
    is_spared[graph_.arrival_at(graph_.function->address())->node] = true;
    const auto spare_if = [&](auto is_eligible) {
      for (Edge& edge : edges_) {
        if (edge.to == outside || is_spared[edge.to] || !is_eligible(edge)) continue;
        is_spared[edge.to] = true;
        edge.has_counter = false;
      }
    };
    spare_if([](const Edge& edge) { return !edge.has_counter; });
    // The way past a call is more often the hot one than the way through it.
    spare_if([&](const Edge& edge) { return edge.from + 1 == dominator[edge.to + 1]; });
    spare_if([&](const Edge& edge) { return is_return(edge); });
  }

  profile::Function place() {
    profile::Function shape{.address = graph_.function->address(), .is_partial = graph_.shortfall != Reason::none};
    for (const Node& node : graph_.nodes)
      shape.blocks.push_back({node.origin, static_cast<uint32_t>(graph_.last(node).end() - node.origin)});
    uint32_t number = 0;
    for (uint32_t index = 0; index < edges_.size(); ++index) {
      const Edge& edge = edges_[index];
      if (is_return(edge)) {
        const isa::State state = liveness_.before_last[edge.from];
        shape.edges.push_back({edge.from, outside, 0, can_count(state)});
        if (can_count(state)) graph_.nodes[edge.from].last_counter = {number++, state != 0};
      }
      shape.edges.push_back({is_return(edge) ? outside : edge.from, edge.to, 0, edge.has_counter});
      if (edge.has_counter) place_one(index, {number++, state_at(index) != 0});
    }
    for (std::vector<NodeId>* order : {&graph_.hot, &graph_.cold}) *order = with_additions(*order);
    return shape;
  }

 private:
  bool is_return(const Edge& edge) const {
    return edge.from != outside && edge.to != outside && is_call(graph_.last(graph_.nodes[edge.from]));
  }
  bool is_only_exit(uint32_t index) const { return !graph_.nodes[edges_[index].from].taken; }
  bool is_taken(uint32_t index) const {
    return index + 1 < edges_.size() && edges_[index + 1].from == edges_[index].from;
  }

  // Where its counter would stand.
  isa::State state_at(uint32_t index) const {
    const Edge& edge = edges_[index];
    if (edge.to != outside) return liveness_.at_start[edge.to];
    return is_only_exit(index) ? liveness_.before_last[edge.from] : liveness_.when_leaving;
  }

  bool can_count(isa::State live) const { return live == 0 || original_.encoder().facts().can_keep_state; }

  Bytes landing_mark(NodeId id) const {
    return original_.encoder().landing_mark(original_.image().bytes_from(graph_.nodes[id].origin));
  }

  NodeId add_node(Address origin, Goal next, Counter counter) {
    graph_.nodes.push_back({.origin = origin, .next = next, .counters = {counter}});
    return static_cast<NodeId>(graph_.nodes.size() - 1);
  }

  void place_one(uint32_t index, Counter counter) {
    const Edge& edge = edges_[index];
    if (edge.to != outside && in_degree_[edge.to] == 1) return graph_.nodes[edge.to].counters.push_back(counter);
    if (edge.from == outside) {
      Arrival& arrival = graph_.arrivals[index];
      arrival.node = add_node(arrival.address, to_node(edge.to), counter);
      if ((arrival.ways & Arrival::landing_pad) != 0) graph_.nodes[arrival.node].landing_mark = landing_mark(edge.to);
      before_[edge.to] = arrival.node;
      return;
    }
    if (edge.to == outside && is_only_exit(index)) {
      graph_.nodes[edge.from].last_counter = counter;
      return;
    }
    const auto way = [&]() -> Goal& {
      return is_taken(index) ? graph_.nodes[edge.from].taken : graph_.nodes[edge.from].next;
    };
    const Address origin =
        edge.to != outside ? graph_.nodes[edge.to].origin : graph_.last(graph_.nodes[edge.from]).address;
    const NodeId added = add_node(origin, way(), counter);
    way() = to_node(added);
    // longjmp comes back by an indirect jump.
    if (is_return(edge)) graph_.nodes[added].landing_mark = landing_mark(edge.to);
    if (is_taken(index)) {
      detours_.emplace_back(edge.from, added);
    } else {
      after_[edge.from] = added;
    }
  }

  // A counter on a taken branch needs a jump back, unless it stands just before its target. Then what fell into the
  // target must jump instead, which is the better bargain at the head of a loop.
  std::vector<NodeId> with_additions(std::span<const NodeId> order) {
    std::vector<NodeId> at_the_end;
    std::map<NodeId, NodeId> in_line;
    for (const auto& [from, added] : detours_) {
      if (!std::ranges::binary_search(order, from)) continue;
      const Goal goal = graph_.nodes[added].next;
      const auto target = is_node(goal) ? std::ranges::lower_bound(order, goal.value) : order.end();
      const bool has_room = target != order.end() && *target == goal.value && target != order.begin() &&
                            !before_[*target] && landing_mark(*target).empty();
      if (has_room && (*target <= from || graph_.nodes[after_[target[-1]].value_or(target[-1])].next != goal)) {
        before_[*target] = added;
      } else if (graph_.counts_atomically) {
        in_line[from] = added;  // Otherwise the hot way past an `if` has no counter, but here it has.
      } else {
        at_the_end.push_back(added);
      }
    }
    std::vector<NodeId> result;
    for (const NodeId id : order) {
      if (before_[id]) result.push_back(*before_[id]);
      result.push_back(id);
      if (in_line.contains(id)) result.push_back(in_line[id]);
      if (after_[id]) result.push_back(*after_[id]);
    }
    result.insert(result.end(), at_the_end.begin(), at_the_end.end());
    return result;
  }

  const Original& original_;
  const Liveness& liveness_;
  Graph& graph_;
  std::vector<Edge> edges_;
  std::vector<uint32_t> in_degree_;
  std::vector<std::optional<NodeId>> before_;
  std::vector<std::optional<NodeId>> after_;
  std::vector<std::pair<NodeId, NodeId>> detours_;
};

}  // namespace

profile::Function add_counters(const Original& original, const Liveness& liveness, bool is_exact, Graph& graph) {
  CounterPlacer placer(original, liveness, graph);
  if (!is_exact) placer.spare_one_way_into_each_block();
  graph.counts_atomically = is_exact;
  return placer.place();
}

void add_call_sites(const Original& original, Graph& graph, profile::Function& shape) {
  const std::vector<isa::Instruction>& code = graph.body.instructions;
  for (uint32_t index = 0; index < code.size(); ++index) {
    if (code[index].flow != isa::Flow::indirect_call) continue;
    // The GOT says where a call through it goes.
    const program::Region* slot =
        code[index].use == isa::Use::access ? original.image().region_at(code[index].target) : nullptr;
    isa::Code trial;
    if ((slot != nullptr && slot->section->name.starts_with(".got")) ||
        !original.encoder().record_target(code[index], {}, {}, trial))
      continue;
    graph.call_sites[index] = static_cast<uint32_t>(shape.call_sites.size());
    shape.call_sites.push_back({code[index].address});
  }
}

}  // namespace binsmith::rewrite
