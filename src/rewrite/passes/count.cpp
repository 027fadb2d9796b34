// What flows into a block flows out of it, so the edges of a spanning tree need no counters (Knuth, 1973). We guess
// which edges run most, and leave those to the tree. Every way into the function is counted, so its calls are always
// right.
//
// longjmp, exceptions and the end of the program break that balance. So in exact mode every edge into a block has a
// counter, and no block depends on what happens after it starts.
#include "rewrite/passes/count.h"

#include <algorithm>
#include <numeric>

namespace binsmith::rewrite {
namespace {

using profile::Edge;
using profile::outside;

// Blocks in an order in which only the edges that close loops lead backwards.
std::vector<uint32_t> reverse_postorder(std::span<const Edge> edges, std::span<const uint32_t> first_edge) {
  std::vector<uint32_t> order;
  std::vector<uint32_t> next_edge(first_edge.begin(), first_edge.end());
  std::vector<bool> is_seen(first_edge.size());
  std::vector<uint32_t> stack;
  const auto visit = [&](uint32_t block) {
    if (block == outside || is_seen[block]) return;
    is_seen[block] = true;
    stack.push_back(block);
  };
  for (const Edge& arrival : edges.first(first_edge.front())) {
    for (visit(arrival.to); !stack.empty();) {
      const uint32_t block = stack.back();
      if (next_edge[block] < first_edge[block + 1]) {
        visit(edges[next_edge[block]++].to);
      } else {
        order.push_back(block);
        stack.pop_back();
      }
    }
  }
  std::ranges::reverse(order);
  return order;
}

class CounterPlacer {
 public:
  CounterPlacer(const Original& original, const Liveness& liveness, Graph& graph)
      : original_(original),
        liveness_(liveness),
        graph_(graph),
        shape_(shape_of(graph)),
        edges_(shape_.edges),
        first_edge_(graph.nodes.size() + 1),
        in_degree_(graph.nodes.size()) {
    first_edge_[0] = static_cast<uint32_t>(graph.arrivals.size());
    for (uint32_t index = 0; index < edges_.size(); ++index) {
      if (edges_[index].from != outside) first_edge_[edges_[index].from + 1] = index + 1;
      if (edges_[index].to != outside) in_degree_[edges_[index].to] += 1;
    }
  }

  void choose_all() {
    std::vector<bool> is_unknown(graph_.nodes.size());
    for (uint32_t index = 0; index < edges_.size(); ++index) {
      Edge& edge = edges_[index];
      edge.has_counter = edge.to != outside && can_count(index);
      if (edge.to != outside && !edge.has_counter) is_unknown[edge.to] = true;
    }
    for (uint32_t index = 0; index < edges_.size(); ++index) {
      if (edges_[index].to == outside && is_unknown[edges_[index].from]) edges_[index].has_counter = can_count(index);
    }
  }

  void choose_off_tree() {
    std::vector<float> costs = guess_frequencies();
    for (uint32_t index = 0; index < edges_.size(); ++index)
      costs[index] = !can_count(index)
                         ? 1e30F
                         : costs[index] * (state_at(index) != 0 ? 4.0F : 1.0F) * (needs_detour(index) ? 2.0F : 1.0F);
    std::vector<uint32_t> order(edges_.size());
    std::iota(order.begin(), order.end(), 0);
    std::ranges::stable_sort(order, std::greater(), [&](uint32_t index) { return costs[index]; });

    std::vector<uint32_t> groups(graph_.nodes.size() + 1);
    std::iota(groups.begin(), groups.end(), 0);
    const auto group_of = [&](uint32_t block) {
      block = std::min(block, static_cast<uint32_t>(graph_.nodes.size()));
      while (groups[block] != block) block = groups[block] = groups[groups[block]];
      return block;
    };
    for (const uint32_t index : order) {
      Edge& edge = edges_[index];
      const uint32_t from = group_of(edge.from);
      const uint32_t to = group_of(edge.to);
      edge.has_counter = (edge.from == outside || from == to) && can_count(index);
      if (!edge.has_counter) groups[from] = to;
    }
  }

  profile::Function place() {
    const size_t originals = graph_.nodes.size();
    before_.resize(originals);
    after_.resize(originals);
    uint32_t number = 0;
    std::vector<std::pair<uint32_t, Counter>> chosen;
    for (uint32_t index = 0; index < edges_.size(); ++index) {
      if (edges_[index].has_counter) chosen.push_back({index, {number++, state_at(index) != 0}});
    }
    for (const auto& [index, counter] : chosen) place_one(index, counter);
    for (std::vector<NodeId>* order : {&graph_.hot, &graph_.cold}) *order = with_additions(*order);
    return std::move(shape_);
  }

 private:
  bool is_only_exit(uint32_t index) const {
    return first_edge_[edges_[index].from + 1] - first_edge_[edges_[index].from] == 1;
  }
  bool is_taken(uint32_t index) const { return !is_only_exit(index) && index == first_edge_[edges_[index].from]; }
  bool is_only_entrance(uint32_t index) const {
    return edges_[index].to != outside && in_degree_[edges_[index].to] == 1;
  }
  bool needs_detour(uint32_t index) const {
    return edges_[index].from != outside && is_taken(index) && !is_only_entrance(index);
  }

  // Where its counter would stand: a way out is counted at the top of its block, if it is the only one.
  isa::State state_at(uint32_t index) const {
    const Edge& edge = edges_[index];
    if (edge.to != outside) return liveness_.at_start[edge.to];
    return is_only_exit(index) ? liveness_.at_start[edge.from] : liveness_.when_leaving;
  }

  bool can_count(uint32_t index) const { return state_at(index) == 0 || original_.encoder().facts().can_keep_state; }

  std::vector<float> guess_frequencies() const {
    const std::vector<uint32_t> order = reverse_postorder(edges_, first_edge_);
    std::vector<uint32_t> rank(graph_.nodes.size());
    for (uint32_t at = 0; at < order.size(); ++at) rank[order[at]] = at;
    const auto closes_loop = [&](const Edge& edge) {
      return edge.from != outside && edge.to != outside && rank[edge.to] <= rank[edge.from];
    };
    std::vector<bool> heads_loop(graph_.nodes.size());
    for (const Edge& edge : edges_) {
      if (closes_loop(edge)) heads_loop[edge.to] = true;
    }
    // Compilers put the likely way straight on, and what ends in a trap or a call that does not return is rare.
    const auto likelihood = [&](uint32_t index) {
      const Edge& edge = edges_[index];
      const bool is_rare =
          edge.to != outside && (!graph_.nodes[edge.to].is_next_expected ||
                                 !graph_.function->parts.front().contains(graph_.nodes[edge.to].origin));
      return is_rare ? 0.01F : closes_loop(edge) ? 4.0F : is_taken(index) ? 0.6F : 1.0F;
    };

    std::vector<float> blocks(graph_.nodes.size());
    std::vector<float> edges(edges_.size());
    for (size_t index = 0; index < graph_.arrivals.size(); ++index)
      blocks[edges_[index].to] =
          (graph_.arrivals[index].ways & (Arrival::entry | Arrival::table | Arrival::pointer)) != 0 ? 1.0F : 0.001F;
    for (const uint32_t block : order) {
      const float frequency = std::min(blocks[block] * (heads_loop[block] ? 5.0F : 1.0F), 1e20F);
      float total = 0;
      for (uint32_t index = first_edge_[block]; index < first_edge_[block + 1]; ++index) total += likelihood(index);
      for (uint32_t index = first_edge_[block]; index < first_edge_[block + 1]; ++index) {
        edges[index] = frequency * likelihood(index) / total;
        if (edges_[index].to != outside && !closes_loop(edges_[index])) blocks[edges_[index].to] += edges[index];
      }
    }
    return edges;
  }

  NodeId add_node(Address origin, Goal next, Counter counter) {
    graph_.nodes.push_back({.origin = origin, .next = next, .counters = {counter}});
    return static_cast<NodeId>(graph_.nodes.size() - 1);
  }

  void place_one(uint32_t index, Counter counter) {
    const Edge& edge = edges_[index];
    if (is_only_entrance(index)) return graph_.nodes[edge.to].counters.push_back(counter);
    if (edge.from == outside) {
      Arrival& arrival = graph_.arrivals[index];
      arrival.node = add_node(arrival.address, to_node(edge.to), counter);
      if ((arrival.ways & Arrival::landing_pad) != 0)
        graph_.nodes[arrival.node].landing_mark =
            original_.encoder().landing_mark(original_.image().bytes_from(arrival.address));
      before_[edge.to] = arrival.node;
      return;
    }
    if (edge.to == outside && is_only_exit(index)) return graph_.nodes[edge.from].counters.push_back(counter);
    const auto way = [&]() -> Goal& {
      return is_taken(index) ? graph_.nodes[edge.from].taken : graph_.nodes[edge.from].next;
    };
    const Address origin =
        edge.to != outside ? graph_.nodes[edge.to].origin : graph_.last(graph_.nodes[edge.from]).address;
    const NodeId added = add_node(origin, way(), counter);
    way() = to_node(added);
    if (is_taken(index)) {
      detours_.emplace_back(edge.from, added);
    } else {
      after_[edge.from] = added;
    }
  }

  // A counter on a taken branch needs a jump back, unless it can stand just before its target.
  std::vector<NodeId> with_additions(std::span<const NodeId> order) {
    std::vector<NodeId> at_the_end;
    std::map<NodeId, NodeId> in_line;
    for (const auto& [from, added] : detours_) {
      if (!std::ranges::binary_search(order, from)) continue;
      const Goal goal = graph_.nodes[added].next;
      const auto target = is_node(goal) ? std::ranges::lower_bound(order, goal.value) : order.end();
      const bool is_free = target != order.end() && *target == goal.value && target != order.begin() &&
                           !before_[*target] && graph_.nodes[after_[target[-1]].value_or(target[-1])].next != goal;
      if (is_free) {
        before_[*target] = added;
      } else if (graph_.counts_atomically) {
        in_line[from] = added;  // Off the tree a detour is rare, but here it may be the hot way.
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
  profile::Function shape_;
  std::vector<Edge>& edges_;
  std::vector<uint32_t> first_edge_;
  std::vector<uint32_t> in_degree_;
  std::vector<std::optional<NodeId>> before_;
  std::vector<std::optional<NodeId>> after_;
  std::vector<std::pair<NodeId, NodeId>> detours_;
};

}  // namespace

profile::Function shape_of(const Graph& graph) {
  profile::Function shape{graph.function->address()};
  const auto block_of = [](Goal goal) { return is_node(goal) ? static_cast<uint32_t>(goal.value) : outside; };
  for (const Arrival& arrival : graph.arrivals) shape.edges.push_back({outside, arrival.node});
  for (uint32_t id = 0; id < graph.nodes.size(); ++id) {
    const Node& node = graph.nodes[id];
    shape.blocks.push_back({node.origin, static_cast<uint32_t>(graph.last(node).end() - node.origin)});
    if (node.taken) shape.edges.push_back({id, block_of(node.taken)});
    shape.edges.push_back({id, node.is_next_expected ? block_of(node.next) : outside});
  }
  return shape;
}

profile::Function add_counters(const Original& original, const Liveness& liveness, bool is_exact, Graph& graph) {
  CounterPlacer placer(original, liveness, graph);
  is_exact ? placer.choose_all() : placer.choose_off_tree();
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
