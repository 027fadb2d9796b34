// One function as the passes see it: nodes that may be added to and put in any order.
#pragma once

#include <map>

#include "rewrite/original.h"
#include "rewrite/reason.h"

namespace binsmith::rewrite {

using isa::Goal;
using NodeId = uint32_t;

inline Goal to_node(NodeId id) { return {Goal::Space::node, id}; }
inline bool is_node(Goal goal) { return goal.space == Goal::Space::node; }

inline bool is_call(const isa::Instruction& instruction) {
  return instruction.flow == isa::Flow::call || instruction.flow == isa::Flow::indirect_call;
}

struct Counter {
  uint32_t number = 0;
  bool keeps_state = false;
};

struct Node {
  Address origin = 0;  // Its first instruction. For an added node, one at which the frame is as it is here.
  uint32_t first = 0;  // Indexes into the body's instructions. An added node has none.
  uint32_t count = 0;
  Goal taken;                    // Where a conditional branch at its end leads.
  Goal next;                     // Where control goes otherwise, by a jump or by falling through.
  bool is_next_expected = true;  // False after a call that should not return.
  bool is_proved = false;        // Proved code leads to it. Otherwise it may be data that happens to decode.
  bool is_return_site = false;   // It is a node of its own only because it follows a call.

  std::vector<Counter> counters;        // At its top, after any landing mark.
  std::optional<Counter> last_counter;  // Just before its last instruction.
  Bytes landing_mark;                   // For an added node that an unwinder jumps to.
  uint8_t alignment = 1;
};

// An old address at which control may come from outside the function's own direct jumps.
struct Arrival {
  enum Way : uint8_t {
    entry = 1,
    landing_pad = 2,
    table = 4,     // A jump table lists it.
    pointer = 8,   // Data holds its address.
    label = 16,    // Its own code takes its address, or nothing that we know of leads to it.
    foreign = 32,  // Another function jumps to it.
  };

  Address address = 0;
  NodeId node = 0;
  uint8_t ways = 0;
  bool is_patched = false;  // The old code there is replaced by a jump to the node.
};

// A copy of a jump table that leads straight to the nodes.
struct TableClone {
  uint32_t load = 0;  // The instruction that reads it.
  const program::JumpTable* table = nullptr;
  bool checks_index = false;  // Nothing proves that the index stays within the table.

  bool write_load(const isa::Encoder& encoder, const isa::Instruction& old, Goal place, isa::Code& out) const {
    return checks_index ? encoder.load_from_clone_or_table(old, table->table, place,
                                                           static_cast<uint32_t>(table->targets.size()), out)
                        : encoder.load_from_clone(old, table->table, place, out);
  }
};

struct Graph {
  const program::Function* function = nullptr;
  program::Body body;
  std::vector<Node> nodes;        // The original ones first, by address.
  std::vector<Arrival> arrivals;  // By address.
  Reason shortfall = Reason::none;

  // By the index of an instruction.
  std::map<uint32_t, std::vector<Address>> diversions;  // Arrivals that an indirect jump must find by comparing.
  std::map<uint32_t, uint32_t> call_sites;  // The number under which an indirect call's targets are counted.
  std::map<uint32_t, Address> slots;        // Through which a call is to go, in place of its stub.
  std::vector<TableClone> clones;
  bool counts_atomically = false;

  std::vector<NodeId> hot;  // The layout. A node that is in neither stays in the old code.
  std::vector<NodeId> cold;

  std::span<const isa::Instruction> instructions(const Node& node) const {
    return std::span(body.instructions).subspan(node.first, node.count);
  }
  const isa::Instruction& last(const Node& node) const { return body.instructions[node.first + node.count - 1]; }

  // Null if there is none.
  const Arrival* arrival_at(Address address) const;
  const program::JumpTable* table_of(const isa::Instruction& jump) const;
};

// By jumps, tables and falling through, but not by exceptions. No pass must have added nodes.
std::vector<std::vector<NodeId>> predecessors_in(const Graph& graph);

// Whether a call ends its node. It must if we are to count how often it comes back.
enum class Calls : uint8_t { go_on, end_nodes };

// Returns why the function cannot be copied, if it cannot.
Reason build_graph(const Original& original, const program::Function& function, Calls calls, Graph& graph);

// Marks the nodes that are surely code.
void prove_nodes(const Original& original, Graph& graph);

// Decides where the old code gets a jump to the new, and how indirect jumps reach the arrivals that have no room for
// one.
void plan_patches(const Original& original, Graph& graph);

}  // namespace binsmith::rewrite
