// Turns a function into a graph that can be copied.
//
// To add a counter or move a block is to change the addresses within a function. The tempting answer is to do that in
// place, and mend everything that refers to it. But a linked file no longer says what does: a pointer to a label, an
// entry of a jump table and a plain number all look alike. One missed reference would be a wrong program.
//
// So the old code stays where it is, and the changed function is a copy at the end of the file. A reference that we
// miss leads to old code, which still works unless it leads into the middle of a patch. One that we know leads to an
// arrival: a place in the old code where control may come in, such as the entry, a case of a switch or a landing pad.
// Each arrival starts a node, and patches.cpp decides which of them get a jump to the copy.
//
// A function that we do not fully understand gets no graph, and a Reason says why.
#include "rewrite/copy/graph.h"

#include <algorithm>

#include "base/error.h"
#include "base/text.h"
#include "rewrite/safety/address_lists.h"

namespace binsmith::rewrite {
namespace {

using isa::Flow;
using isa::Instruction;
using namespace std::string_view_literals;

constexpr uint32_t none = UINT32_MAX;

class GraphBuilder {
 public:
  GraphBuilder(const Original& original, Calls calls, Graph& graph)
      : original_(original),
        calls_(calls),
        graph_(graph),
        function_(*graph.function),
        code_(graph.body.instructions),
        ways_(code_.size()) {
    has_indirect_jump_ = std::ranges::count(code_, Flow::indirect_jump, &Instruction::flow) > 0;
  }

  Reason build() {
    if (const Reason reason = obstacle(); reason != Reason::none) return reason;
    if (const Reason reason = find_arrivals(); reason != Reason::none) return reason;
    make_nodes();
    link_nodes();
    prove_nodes(original_, graph_);
    if (std::ranges::any_of(graph_.nodes, [&](const Node& node) { return node.is_proved && is_read(node); }))
      return Reason::read_as_data;
    return original_.needs_veneers() &&
                   std::ranges::any_of(graph_.nodes, [&](const Node& node) { return joins_another(node); })
               ? Reason::too_far
               : Reason::none;
  }

 private:
  uint32_t index_at(Address address) const {
    const auto found = std::ranges::lower_bound(code_, address, {}, &Instruction::address);
    return found != code_.end() && found->address == address ? static_cast<uint32_t>(found - code_.begin()) : none;
  }

  bool is_read(const Node& node) const {
    return original_.intrusions().is_read({node.origin, graph_.last(node).end()});
  }

  bool uses_return_address(const Instruction& call) const {
    if (function_.contains(call.target)) return call.target != function_.address();
    if (original_.encoder().yields_return_address(original_.image().bytes_from(call.target))) {
      // One written in C++, as the sanitizers' is, serves backtraces and not arithmetic.
      const program::Function* thunk = original_.program().function_at(call.target);
      return thunk == nullptr || !thunk->symbol.starts_with("_Z");
    }
    const program::Function* callee = original_.program().function_at(call.target);
    if (callee == nullptr) return false;
    // __morestack returns past the one-byte instruction that follows its call.
    return callee->symbol.starts_with("__morestack") || original_.looks_past_its_call(*callee);
  }

  // gprof's hook counts by its return address, and only within the old code.
  bool is_profiling_hook(const Instruction& call) const {
    const std::string_view name = call.use != isa::Use::none ? original_.program().place_of(call.target).name : "";
    return name == "mcount" || name == "_mcount" || name == "__fentry__";
  }

  Reason obstacle() const {
    switch (graph_.body.doubt) {
      case program::Doubt::unknown_instruction: return Reason::unknown_instruction;
      case program::Doubt::overlapping_instructions: return Reason::overlapping_instructions;
      case program::Doubt::damaged_exception_table: return Reason::exception_table;
      default: break;
    }
    if (index_at(function_.address()) == none) return Reason::unknown_instruction;
    const auto first_call = std::ranges::find_if(code_, is_call);
    if (first_call != code_.end() && is_profiling_hook(*first_call)) return Reason::own_address;
    for (const Instruction& instruction : code_) {
      if (instruction.flow == Flow::call && uses_return_address(instruction)) return Reason::own_address;
      if (instruction.field_size == 2) return Reason::unknown_instruction;
      const bool is_jump = instruction.flow == Flow::jump || instruction.flow == Flow::branch;
      if (is_jump && function_.contains(instruction.target) && index_at(instruction.target) == none)
        return Reason::overlapping_instructions;
    }
    const std::span<const program::Relocation> relocations = original_.image().relocations();
    for (const program::Extent& part : function_.parts) {
      const auto first = std::ranges::lower_bound(relocations, part.begin, {}, &program::Relocation::at);
      if (first != relocations.end() && first->at < part.end) return Reason::text_relocation;
    }
    const elf::FrameRecord* frame = original_.frame_at(function_.address());
    const elf::Cie* cie = frame != nullptr ? original_.cie_of(*frame) : nullptr;
    const Bytes start =
        original_.image().bytes_from(function_.address()).substr(0, std::min<uint64_t>(function_.size(), 16));
    // Without an unwind entry, they know it by its bytes.
    const bool returns_from_signal =
        contains(start, "\x48\xc7\xc0\x0f\0\0\0\x0f\x05"sv) || contains(start, "\x68\x11\x80\xd2\x01\0\0\xd4"sv);
    return returns_from_signal || (cie != nullptr && cie->is_signal_frame()) ? Reason::signal_return : Reason::none;
  }

  bool arrive(Address address, Arrival::Way way) {
    const uint32_t index = index_at(address);
    if (index != none) ways_[index] |= way;
    return index != none;
  }

  Reason find_arrivals() {
    const program::Body& body = graph_.body;
    arrive(function_.address(), Arrival::entry);
    for (const Address pad : body.landing_pads) arrive(pad, Arrival::landing_pad);
    for (const program::JumpTable& table : body.jump_tables) {
      for (const Address target : table.targets) arrive(target, Arrival::table);
    }
    for (const program::Reference& reference : body.references) {
      if (reference.use == isa::Use::address && reference.target != function_.address())
        arrive(reference.target, Arrival::label);
    }
    // A pointer into a function is a label for one of its own jumps, or else is compared with where a fault struck or a
    // call will return. One number that only happens to be such an address is common, but two are not.
    unsigned signs = 0;
    bool has_label = false;
    for (const program::Extent& part : function_.parts) {
      for (const auto& [address, kind] : original_.intrusions().within(part)) {
        if (kind == Intrusion::Kind::jump) arrive(address, Arrival::foreign);
        if (kind < Intrusion::Kind::pointer || !arrive(address, Arrival::pointer) || address == part.begin) continue;
        const bool is_return_address = follows_call(original_.program(), address);
        signs += kind == Intrusion::Kind::pointer || is_return_address ? 2 : 1;
        has_label |= (ways_[index_at(address)] & Arrival::table) != 0 || (has_indirect_jump_ && !is_return_address);
      }
    }
    return signs >= 2 && !has_label ? Reason::inner_address : Reason::none;
  }

  void make_nodes() {
    node_of_.resize(code_.size());
    for (const isa::Block& block : graph_.body.blocks) {
      for (uint32_t index = block.first; index < block.first + block.count; ++index) {
        const bool is_leader = index == block.first || ways_[index] != 0;
        if (is_leader || (calls_ == Calls::end_nodes && is_call(code_[index - 1])))
          graph_.nodes.push_back({.origin = code_[index].address, .first = index, .is_return_site = !is_leader});
        graph_.nodes.back().count += 1;
        node_of_[index] = static_cast<NodeId>(graph_.nodes.size() - 1);
      }
      const uint32_t end = block.first + block.count;
      const bool goes_on = !block.successors.empty() && graph_.body.blocks[block.successors.front()].first == end;
      graph_.nodes.back().is_next_expected = goes_on || !is_call(code_[end - 1]);
    }
  }

  Goal goal_at(Address address) const {
    const uint32_t index = index_at(address);
    return index != none && graph_.nodes[node_of_[index]].first == index ? to_node(node_of_[index])
                                                                         : Goal{Goal::Space::old_code, address};
  }

  bool joins_another(const Node& node) const {
    const auto is_within_another = [&](Goal goal) {
      const program::Function* other =
          goal.space == Goal::Space::old_code ? original_.program().function_at(goal.value) : nullptr;
      return other != nullptr && other->address() != goal.value;
    };
    return is_within_another(node.taken) || (node.is_next_expected && is_within_another(node.next));
  }

  void link_nodes() {
    std::vector<bool> is_reached(graph_.nodes.size());
    for (Node& node : graph_.nodes) {
      const Instruction& last = graph_.last(node);
      if (last.flow == Flow::branch) node.taken = goal_at(last.target);
      if (last.flow == Flow::jump) node.next = goal_at(last.target);
      // A debugger or a signal handler may resume after a trap.
      if (last.falls_through() || last.flow == Flow::stop) node.next = goal_at(last.end());
      node.is_next_expected = node.is_next_expected && last.flow != Flow::stop;
      if (is_node(node.taken)) is_reached[node.taken.value] = true;
      if (is_node(node.next) && node.is_next_expected) is_reached[node.next.value] = true;
    }
    for (NodeId id = 0; id < graph_.nodes.size(); ++id) {
      const Node& node = graph_.nodes[id];
      if (ways_[node.first] != 0 || !is_reached[id])
        graph_.arrivals.push_back(
            {node.origin, id, ways_[node.first] != 0 ? ways_[node.first] : uint8_t{Arrival::label}});
    }
    // The entry's part comes first, and the compiler's cold parts stay apart.
    for (NodeId id = 0; id < graph_.nodes.size(); ++id)
      (function_.parts.front().contains(graph_.nodes[id].origin) ? graph_.hot : graph_.cold).push_back(id);
  }

  const Original& original_;
  const Calls calls_;
  Graph& graph_;
  const program::Function& function_;
  const std::vector<Instruction>& code_;
  std::vector<uint8_t> ways_;
  std::vector<NodeId> node_of_;
  bool has_indirect_jump_ = false;
};

}  // namespace

const Arrival* Graph::arrival_at(Address address) const {
  const auto found = std::ranges::lower_bound(arrivals, address, {}, &Arrival::address);
  return found != arrivals.end() && found->address == address ? &*found : nullptr;
}

const program::JumpTable* Graph::table_of(const Instruction& jump) const {
  const auto found = std::ranges::find(body.jump_tables, jump.address, &program::JumpTable::jump);
  return found != body.jump_tables.end() ? &*found : nullptr;
}

std::vector<std::vector<NodeId>> predecessors_in(const Graph& graph) {
  std::vector<std::vector<NodeId>> predecessors(graph.nodes.size());
  for (NodeId id = 0; id < graph.nodes.size(); ++id) {
    const Node& node = graph.nodes[id];
    if (is_node(node.taken)) predecessors[node.taken.value].push_back(id);
    if (is_node(node.next) && node.is_next_expected) predecessors[node.next.value].push_back(id);
    const program::JumpTable* table =
        graph.last(node).flow == isa::Flow::indirect_jump ? graph.table_of(graph.last(node)) : nullptr;
    for (const Address target :
         table != nullptr ? std::span<const Address>(table->targets) : std::span<const Address>()) {
      if (const Arrival* arrival = graph.arrival_at(target)) predecessors[arrival->node].push_back(id);
    }
  }
  return predecessors;
}

Reason build_graph(const Original& original, const program::Function& function, Calls calls, Graph& graph) {
  if (const Reason pin = original.intrusions().pin_of(function); pin != Reason::none) return pin;
  graph.function = &function;
  graph.body = original.program().body_of(function);
  const Reason reason = GraphBuilder(original, calls, graph).build();
  try {
    if (reason == Reason::none) plan_patches(original, graph);
  } catch (const FormatError&) {
    return Reason::unwind_table;
  }
  return reason;
}

}  // namespace binsmith::rewrite
