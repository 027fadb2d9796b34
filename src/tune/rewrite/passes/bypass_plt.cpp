#include "rewrite/passes/bypass_plt.h"

namespace binsmith::rewrite {
namespace {

// Zero unless the stub does nothing but jump through a slot. Lazy binding still works, as the slot then leads to the
// rest of the stub.
Address slot_of_stub(const Original& original, Address stub) {
  const program::Region* region = original.image().region_at(stub);
  if (region == nullptr || !region->holds_stubs()) return 0;
  const Bytes code = original.image().bytes_from(stub);
  const size_t mark = original.encoder().landing_mark(code).size();
  const std::optional<isa::Instruction> jump = original.program().isa().decode(code.substr(mark), stub + mark);
  return jump && jump->flow == isa::Flow::indirect_jump && jump->use == isa::Use::access ? jump->target : 0;
}

}  // namespace

void bypass_plt(const Original& original, const Weights& weights, Graph& graph) {
  for (NodeId id = 0; id < graph.nodes.size(); ++id) {
    const Node& node = graph.nodes[id];
    for (uint32_t index = node.first; weights.nodes[id] > 0 && index < node.first + node.count; ++index) {
      const isa::Instruction& call = graph.body.instructions[index];
      if (const Address slot = call.flow == isa::Flow::call ? slot_of_stub(original, call.target) : 0)
        graph.slots[index] = slot;
    }
  }
}

}  // namespace binsmith::rewrite
