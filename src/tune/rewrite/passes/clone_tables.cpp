#include "rewrite/passes/clone_tables.h"

#include <algorithm>

#include "isa/table_proof.h"

namespace binsmith::rewrite {
namespace {

class TableCloner {
 public:
  TableCloner(const Original& original, Graph& graph)
      : original_(original), graph_(graph), predecessors_(predecessors_in(graph)) {}

  void try_to_clone(NodeId id, const program::JumpTable& table) {
    const Node& node = graph_.nodes[id];
    const bool follows_check = id > 0 && predecessors_[id] == std::vector{id - 1} &&
                               graph_.arrival_at(node.origin) == nullptr && graph_.nodes[id - 1].next == to_node(id);
    const program::Region* region = original_.image().region_at(table.table);
    if (region == nullptr || (region->section->flags & SHF_WRITE) != 0) return;
    const uint32_t first = graph_.nodes[follows_check ? id - 1 : id].first;
    const auto load =
        isa::prove_table_load(std::span(graph_.body.instructions).subspan(first, node.first + node.count - first));
    if (!load || load->base.has_value() != (table.entry_size == 4) || first + load->instruction < node.first) return;
    const auto index = static_cast<uint32_t>(first + load->instruction);
    // Where a compiler knows the index to be in range, it leaves the comparison out, and we must make our own.
    const TableClone clone{index, &table, !load->entries || *load->entries > table.targets.size()};
    if (clone.checks_index && !load->may_change_flags) return;
    isa::Code trial;
    if ((load->base && !always_holds(*load->base, table.table, id, index)) ||
        !clone.write_load(original_.encoder(), graph_.body.instructions[index], {}, trial))
      return;
    graph_.clones.push_back(clone);
    graph_.diversions.erase(node.first + node.count - 1);
  }

 private:
  // Whether every path to an instruction has last set the register to the address.
  bool always_holds(unsigned base, Address address, NodeId start, uint32_t instruction) const {
    std::vector<bool> is_seen(graph_.nodes.size());
    std::vector<std::pair<NodeId, uint32_t>> pending = {{start, instruction}};
    while (!pending.empty()) {
      auto [id, index] = pending.back();
      pending.pop_back();
      const Node& node = graph_.nodes[id];
      isa::Definition found = isa::Definition::none;
      while (found == isa::Definition::none && index > node.first)
        found = isa::definition_of(graph_.body.instructions[--index], base);
      if (found == isa::Definition::address && graph_.body.instructions[index].target == address) continue;
      const Arrival* arrival = graph_.arrival_at(node.origin);
      if (found != isa::Definition::none || (arrival != nullptr && arrival->ways != Arrival::table)) return false;
      for (const NodeId before : predecessors_[id]) {
        if (!is_seen[before]) pending.emplace_back(before, graph_.nodes[before].first + graph_.nodes[before].count);
        is_seen[before] = true;
      }
    }
    return true;
  }

  const Original& original_;
  Graph& graph_;
  std::vector<std::vector<NodeId>> predecessors_;
};

}  // namespace

void clone_tables(const Original& original, const Weights& weights, Graph& graph) {
  if (graph.body.jump_tables.empty() || !original.encoder().facts().can_clone_tables) return;
  TableCloner cloner(original, graph);
  for (NodeId id = 0; id < graph.nodes.size(); ++id) {
    const isa::Instruction& last = graph.last(graph.nodes[id]);
    const program::JumpTable* table =
        weights.nodes[id] > 0 && last.flow == isa::Flow::indirect_jump ? graph.table_of(last) : nullptr;
    if (table != nullptr) cloner.try_to_clone(id, *table);
  }
}

}  // namespace binsmith::rewrite
