#include "rewrite/passes/liveness.h"

#include <utility>

namespace binsmith::rewrite {

using isa::Flow;
using isa::State;

Liveness find_liveness(const Original& original, const Graph& graph, bool needs_care) {
  const isa::Encoder& encoder = original.encoder();
  const State passed = encoder.facts().passed_between_functions;
  const State at_exits = needs_care ? passed : State{0};
  const std::vector<isa::Instruction>& code = graph.body.instructions;
  std::vector<isa::StateUse> uses(code.size());
  for (size_t index = 0; index < code.size(); ++index) {
    const bool is_call = code[index].flow == Flow::call || code[index].flow == Flow::indirect_call;
    // What is read after a call may have been set before it.
    uses[index] = is_call ? isa::StateUse{at_exits, static_cast<State>(~passed)} : encoder.state_use(code[index]);
  }

  Liveness result{.at_start = std::vector<State>(graph.nodes.size()), .when_leaving = passed};
  // A jump into the middle of another function goes on with the same work.
  const auto at_goal = [&](Goal goal) {
    if (is_node(goal)) return result.at_start[goal.value];
    const program::Function* callee = original.program().function_at(goal.value);
    return callee != nullptr && callee->address() == goal.value ? at_exits : passed;
  };
  State at_labels = at_exits;
  const auto at_end = [&](const Node& node) -> State {
    const Flow flow = graph.last(node).flow;
    if (flow == Flow::indirect_jump) return at_labels;
    if (flow == Flow::return_) return at_exits;
    return (node.taken ? at_goal(node.taken) : 0) | (node.next && node.is_next_expected ? at_goal(node.next) : 0);
  };
  const auto step_back = [&](const Node& node, auto after_each) {
    State live = at_end(node);
    for (uint32_t index = node.first + node.count; index-- > node.first;) {
      after_each(code[index], live);
      live = (live & ~uses[index].writes) | uses[index].reads;
    }
    return live;
  };

  for (bool has_changed = true; std::exchange(has_changed, false);) {
    for (size_t id = graph.nodes.size(); id-- > 0;) {
      const State live = step_back(graph.nodes[id], [](const isa::Instruction&, State) {});
      has_changed = std::exchange(result.at_start[id], live) != live || has_changed;
    }
    for (const Arrival& arrival : graph.arrivals) at_labels |= result.at_start[arrival.node];
  }

  bool expects_state_through_pointer = false;
  for (const Node& node : graph.nodes) {
    step_back(node, [&](const isa::Instruction& instruction, State live) {
      if (instruction.flow == Flow::indirect_call && (live & passed) != 0) expects_state_through_pointer = true;
      const bool is_tail_call = instruction.use == isa::Use::control && instruction.flow != Flow::call &&
                                !graph.function->contains(instruction.target);
      if (instruction.flow == Flow::call ? (live & passed) != 0 : is_tail_call && needs_care)
        result.state_expected_from.push_back(instruction.target);
    });
  }
  for (const program::Reference& reference : graph.body.references) {
    if (expects_state_through_pointer && reference.use == isa::Use::address)
      result.state_expected_from.push_back(reference.target);
  }
  result.takes_state =
      !needs_care && (result.at_start[graph.arrival_at(graph.function->address())->node] & passed) != 0;
  return result;
}

}  // namespace binsmith::rewrite
