#include "jit/engine/ledger.h"

#include <algorithm>

namespace binsmith::jit {
namespace {

int64_t cost_of(const Node& node) {
  if (node.deferred || node.op == Op::constant || node.op == Op::input || node.op == Op::check) return 0;
  if (node.op == Op::leave) return round_trip;
  if (is_transfer(node.op)) return node.op == Op::call ? 30 : 12;
  return node.op == Op::apart ? 4 : node.op == Op::guard ? 2 : 1;
}

Ref first_pass_end(const Trace& trace) {
  const Vector<Node>& nodes = trace.body.nodes;
  return static_cast<Ref>(std::ranges::find(nodes, Op::loop, &Node::op) - nodes.begin());
}

int64_t saving_until(const Trace& trace, Ref end, int64_t work) {
  int64_t cost = 0;
  for (const Node& node : std::span(trace.body.nodes).first(end)) cost += cost_of(node);
  // The interpreter runs the same few instructions over and over, from the processor's fastest cache. A trace does not.
  return work - cost * 122 / 100;
}

int64_t whole_saving(const Trace& trace) { return saving_until(trace, first_pass_end(trace), trace.body.work); }

}  // namespace

int64_t saving_of(const Trace& trace) {
  const Exit* origin = trace.origin;
  if (origin == nullptr || origin->lowered.node > first_pass_end(*origin->trace)) return whole_saving(trace);
  const int64_t realised = saving_until(*origin->trace, origin->lowered.node, origin->snapshot().work);
  return whole_saving(trace) + realised - whole_saving(*origin->trace);
}

bool is_short_loop(const Trace& trace) {
  constexpr size_t most_nodes = 150;
  return has_loop(trace) && trace.body.nodes.size() - first_pass_end(trace) <= most_nodes;
}

bool has_loop(const Trace& trace) { return first_pass_end(trace) != trace.body.nodes.size(); }

}  // namespace binsmith::jit
