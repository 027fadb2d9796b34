#include "rewrite/passes/liveness.h"

#include <utility>

namespace binsmith::rewrite {
namespace {

using isa::Flow;
using isa::State;

// A counter must keep whatever may be live. But care spreads from function to function, and with calls through pointers
// to most of a program, so it starts only from what is evidently read.
enum class Standard : uint8_t { possible, evident };

class LivenessFinder {
 public:
  LivenessFinder(const Original& original, const Graph& graph, bool needs_care, Standard standard)
      : original_(original),
        graph_(graph),
        standard_(standard),
        passed_(original.encoder().facts().passed_between_functions),
        at_exits_(needs_care ? passed_ : State{0}),
        at_labels_(at_exits_),
        result_{.at_start = std::vector<State>(graph.nodes.size()), .when_leaving = passed_} {
    uses_.reserve(graph.body.instructions.size());
    // What is read after a call may have been set before it.
    for (const isa::Instruction& instruction : graph.body.instructions)
      uses_.push_back(is_call(instruction) ? isa::StateUse{at_exits_, static_cast<State>(~passed_)}
                                           : use_of(instruction));
  }

  Liveness run() {
    for (bool has_changed = true; std::exchange(has_changed, false);) {
      for (size_t id = graph_.nodes.size(); id-- > 0;) {
        const State live = step_back(graph_.nodes[id], [](const isa::Instruction&, State) {});
        has_changed = std::exchange(result_.at_start[id], live) != live || has_changed;
      }
      for (const Arrival& arrival : graph_.arrivals) at_labels_ |= result_.at_start[arrival.node];
    }
    for (const Node& node : graph_.nodes) {
      const isa::StateUse last = uses_[node.first + node.count - 1];
      result_.before_last.push_back((at_end(node) & ~last.writes) | last.reads);
      step_back(node, [&](const isa::Instruction& instruction, State live) { note_signs(instruction, live); });
    }
    result_.passed.is_taken = (result_.at_start[graph_.arrival_at(graph_.function->address())->node] & passed_) != 0;
    return std::move(result_);
  }

 private:
  isa::StateUse use_of(const isa::Instruction& instruction) const {
    isa::StateUse use = original_.encoder().state_use(instruction);
    if (standard_ == Standard::evident) use.writes |= use.may_write;
    return use;
  }

  State at_goal(Goal goal) const {
    if (is_node(goal)) return result_.at_start[goal.value];
    const program::Function* callee = original_.program().function_at(goal.value);
    if (callee != nullptr && callee->address() == goal.value) return at_exits_;
    // A jump into the middle of another function goes on with the same work, so we look at how that starts.
    State read = 0;
    State unwritten = passed_;
    Address at = goal.value;
    for (int count = 0; count < 16 && unwritten != 0; ++count) {
      const auto next = original_.program().isa().decode(original_.image().bytes_from(at), at);
      if (!next) break;
      const isa::StateUse use = use_of(*next);
      read |= use.reads & unwritten;
      unwritten &= static_cast<State>(~use.writes);
      if (next->flow != Flow::next && next->flow != Flow::jump) break;
      at = next->flow == Flow::jump ? next->target : next->end();
    }
    return read | (standard_ == Standard::possible ? unwritten : unwritten & at_exits_);
  }

  State at_end(const Node& node) const {
    const Flow flow = graph_.last(node).flow;
    if (flow == Flow::indirect_jump) return at_labels_;
    if (flow == Flow::return_) return at_exits_;
    return (node.taken ? at_goal(node.taken) : 0) | (node.next && node.is_next_expected ? at_goal(node.next) : 0);
  }

  template <typename Visit>
  State step_back(const Node& node, Visit after_each) const {
    State live = at_end(node);
    for (uint32_t index = node.first + node.count; index-- > node.first;) {
      after_each(graph_.body.instructions[index], live);
      live = (live & ~uses_[index].writes) | uses_[index].reads;
    }
    return live;
  }

  void note_signs(const isa::Instruction& instruction, State live_after) {
    const bool is_expected = (live_after & passed_) != 0;
    if (instruction.flow == Flow::indirect_call && is_expected) result_.passed.is_expected_through_pointer = true;
    const bool is_tail_call = instruction.use == isa::Use::control && instruction.flow != Flow::call &&
                              !graph_.function->contains(instruction.target);
    if (instruction.flow == Flow::call ? is_expected : is_tail_call && at_exits_ != 0)
      result_.passed.expected_from.push_back(instruction.target);
  }

  const Original& original_;
  const Graph& graph_;
  const Standard standard_;
  const State passed_;
  const State at_exits_;
  State at_labels_;
  std::vector<isa::StateUse> uses_;
  Liveness result_;
};

}  // namespace

Liveness find_liveness(const Original& original, const Graph& graph, bool needs_care) {
  Liveness result = LivenessFinder(original, graph, needs_care, Standard::possible).run();
  if (result.passed.is_taken || result.passed.is_expected_through_pointer || !result.passed.expected_from.empty())
    result.passed = LivenessFinder(original, graph, needs_care, Standard::evident).run().passed;
  return result;
}

}  // namespace binsmith::rewrite
