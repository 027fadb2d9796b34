// A function's symbol or unwind entry proves its first instruction, but not all of its range: assembly keeps tables
// there too. What the entry leads to by direct jumps and jump tables is proved as well.
//
// That leaves the labels of computed jumps, such as an interpreter's handlers, which only a table of pointers leads to.
// A pointer is no proof by itself. We take it for one where all else agrees: the function has a jump that could use it,
// every byte of the function decodes as code does, and what is pointed to goes on into code that we know.
#include <algorithm>

#include "rewrite/copy/graph.h"

namespace binsmith::rewrite {
namespace {

using isa::Flow;

class NodeProver {
 public:
  NodeProver(const Original& original, Graph& graph) : original_(original), graph_(graph) {}

  void run() {
    for (const Arrival& arrival : graph_.arrivals) {
      if ((arrival.ways & (Arrival::entry | Arrival::landing_pad | Arrival::foreign)) != 0) prove_from(arrival.node);
    }
    if (!has_computed_jump_ || !graph_.body.data.empty()) return;
    for (const Arrival& arrival : graph_.arrivals) {
      if ((arrival.ways & Arrival::pointer) != 0 && joins_known_code(arrival.node)) prove_from(arrival.node);
    }
  }

 private:
  void prove_from(NodeId root) {
    for (std::vector<NodeId> pending = {root}; !pending.empty();) {
      Node& node = graph_.nodes[pending.back()];
      pending.pop_back();
      if (std::exchange(node.is_proved, true)) continue;
      if (is_node(node.taken)) pending.push_back(static_cast<NodeId>(node.taken.value));
      if (is_node(node.next) && node.is_next_expected) pending.push_back(static_cast<NodeId>(node.next.value));
      if (graph_.last(node).flow != Flow::indirect_jump) continue;
      const program::JumpTable* table = graph_.table_of(graph_.last(node));
      has_computed_jump_ = has_computed_jump_ || table == nullptr || !table->is_bounded;
      if (table == nullptr) continue;
      for (const Address target : table->targets) {
        if (const Arrival* arrival = graph_.arrival_at(target)) pending.push_back(arrival->node);
      }
    }
  }

  // Bytes of data seldom spell a jump to the very start of an instruction, or a call to the very start of a function.
  bool joins_known_code(NodeId id) const {
    const auto enters_function = [&](const isa::Instruction& instruction) {
      const program::Function* callee =
          instruction.use == isa::Use::control ? original_.program().function_at(instruction.target) : nullptr;
      return callee != nullptr && callee->address() == instruction.target && original_.intrusions().is_proved(*callee);
    };
    constexpr unsigned most_nodes = 64;
    for (unsigned count = 0; count < most_nodes; ++count) {
      const Node& node = graph_.nodes[id];
      if (node.is_proved || graph_.last(node).flow == Flow::indirect_jump ||
          std::ranges::any_of(graph_.instructions(node), enters_function))
        return true;
      if (!is_node(node.next) || !node.is_next_expected) return false;
      id = static_cast<NodeId>(node.next.value);
    }
    return false;
  }

  const Original& original_;
  Graph& graph_;
  bool has_computed_jump_ = false;
};

}  // namespace

void prove_nodes(const Original& original, Graph& graph) { NodeProver(original, graph).run(); }

}  // namespace binsmith::rewrite
