// A trace after optimisation: its nodes, and for each way out, how to rebuild the interpreter's state.
#pragma once

#include "jit/ir/heap.h"
#include "jit/ir/machine.h"
#include "jit/ir/node.h"

namespace binsmith::jit {

constexpr Ref stack_ref = 1;

enum class Zone : uint8_t {
  heap,    // Anything may point here. Stores happen in order, and each iteration loads anew.
  frame,   // Of the C stack, while no pointer to it has got out.
  region,  // The interpreted program's variables.
};

// What is known to be in memory.
struct Cell {
  Ref base = 0;
  Ref value = 0;
  Ref store = 0;               // The deferred store that memory still lacks, if any.
  uint32_t region_stores = 0;  // How many had been made when this became known.
  Ref pointer = 0;             // What the interpreter reached it from, at a fixed offset. Not kept in snapshots.
  int64_t offset = 0;
  uint8_t size = 0;
  Zone zone = Zone::heap;
};

struct Offsets {
  int64_t low = 0;
  int64_t high = 0;

  bool empty() const { return low == high; }
  bool operator==(const Offsets&) const = default;
};

// Every access to the region is made from one pointer, the anchor, so that any two can be compared by their offsets.
struct AnchoredRegion {
  bool is_anchored = false;
  Ref anchor = 0;
  Offsets extent;
  Offsets used;
  uint64_t observed_end = 0;
  bool is_vouched_for = false;
};

// The part of the C stack that only the stack pointer leads to.
struct Privacy {
  static constexpr int64_t none = INT64_MIN;

  int64_t below = none;
  // From a LOCALS hint: what it leaves out, and the stack pointer there.
  Offsets shared;
  int64_t hinted_at = INT64_MAX;
  // The hint does not say where the caller's frame starts. The function's own goes at least as far as it has reached
  // from the stack pointer.
  int64_t frame_end = INT64_MAX;

  bool is_hinted() const { return hinted_at != INT64_MAX; }
  bool shares(int64_t offset) const { return offset >= shared.low && offset < shared.high; }
  bool covers(int64_t offset, int64_t size) const {
    return offset + size <= below && (offset + size <= shared.low || offset >= shared.high || shared.empty());
  }
  bool owns(int64_t offset, int64_t size) const { return covers(offset, size) && offset + size <= frame_end; }
};

// What a hint has said of a pointer: nothing, that it is an OBJECT, or that it is a STRUCT of this size.
using Marking = uint16_t;
constexpr Marking unmarked = 0, any_object = UINT16_MAX;

struct Holding {
  Register name;
  Marking marking;
  Ref value;
};

// The interpreter's state before the instruction at `rip`. Registers that are not listed are dead.
struct Snapshot {
  uint64_t rip = 0;
  uint32_t step = 0;
  uint32_t work = 0;  // Those of the steps that the interpreter would have made too.
  uint32_t scope = 0;
  Vector<Holding> registers;
  Vector<Cell> cells;
  AnchoredRegion region;
  Privacy privacy;

  template <typename Self, typename Visit>
  static void each_ref(Self& self, const Visit& visit) {
    for (auto& holding : self.registers) visit(holding.value);
    for (auto& cell : self.cells) {
      visit(cell.base);
      visit(cell.value);
    }
    visit(self.region.anchor);
  }
};

struct Body {
  Vector<Node> nodes;
  Vector<uint32_t> steps;  // The one that made each node. A loop's second pass counts on.
  Vector<Snapshot> snapshots;
  uint32_t work = 0;
  bool can_repeat = true;  // False for an iteration that the next is sure to differ from, such as the last.
  Vector<Range> folded;    // The immutable memory that it relies on.
};

// Calls `visit` with each operand that is a node.
template <typename NodeOrConst, typename Visit>
void each_operand(NodeOrConst& node, const Visit& visit) {
  visit(node.a);
  visit(node.b);
  if (node.op == Op::select) visit(node.c);
}

// Removes what nothing needs, and defers what only exits need.
void prune(Body& body);

}  // namespace binsmith::jit
