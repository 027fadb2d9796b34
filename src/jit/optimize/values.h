// The growing list of a trace's nodes. Each is simplified as it is added, and is shared with an equal one before it.
//
// A trace is one path, so whatever a guard has checked is true from there to the end. Most of an interpreter's work
// goes that way: once the program counter is known, so are the instruction, its operands and the handler.
#pragma once

#include <functional>
#include <optional>

#include "jit/optimize/body.h"

namespace binsmith::jit {

class Values {
 public:
  struct Sum {
    Ref base;  // Node 0 for a constant.
    int64_t offset;
  };

  // `snapshot` gives the index of the one that a guard made now should leave by.
  explicit Values(std::function<uint32_t()> snapshot);

  const Node& operator[](Ref ref) const { return nodes_[ref]; }
  Node& edit(Ref ref) { return nodes_[ref]; }
  Ref size() const { return static_cast<Ref>(nodes_.size()); }
  void reserve(size_t count);  // Before any is made.
  void set_step(uint32_t step) { step_ = step; }
  void move_into(Body& body);  // It must have its snapshots.

  // Adds a node as it is.
  Ref append(const Node& node);
  Ref append_exit(Node node);

  Ref make(Node node);
  Ref make(Op op, uint8_t size, Ref a, Ref b = 0) { return make({.op = op, .size = size, .a = a, .b = b}); }
  Ref constant(uint64_t value);
  Ref plus(Ref base, int64_t offset) {
    return offset == 0 ? base : make(Op::add, 8, base, constant(static_cast<uint64_t>(offset)));
  }
  Ref low_bytes(Ref value, unsigned size) {
    return (ones(value) & ~mask_of(size)) == 0 ? value : make(Op::bit_and, 8, value, constant(mask_of(size)));
  }

  bool is_constant(Ref ref) const { return nodes_[ref].op == Op::constant; }
  uint64_t value_of(Ref ref) const { return static_cast<uint64_t>(nodes_[ref].immediate); }
  Sum as_sum(Ref ref) const {
    const Node& node = nodes_[ref];
    if (node.op == Op::constant) return {0, node.immediate};
    const bool is_sum =
        node.op == Op::add && node.size == 8 && is_constant(node.b) && fits_32_bits(nodes_[node.b].immediate);
    return is_sum ? Sum{node.a, nodes_[node.b].immediate} : Sum{ref, 0};
  }

  // The value in the light of the guards since it was made.
  Ref resolve(Ref ref) {
    const Ref base = nodes_[ref].a;
    return facts_[ref].replacement == ref && facts_[base].replacement == base ? ref : resolve_replaced(ref);
  }

  void guard(Ref flags_value, Condition condition);
  // From here on `simpler` stands for `value`.
  void guard_equal(Ref value, Ref simpler);
  // The same, unchecked.
  void replace(Ref value, Ref simpler);
  // Whether some guard can never pass.
  bool is_contradictory() const { return contradictory_; }

  // Cells are known by their base, so one must not turn into something else.
  void pin(Ref ref) { facts_[ref].is_pinned = true; }
  void mark(Ref ref, Marking marking) { facts_[ref].marking = marking == unmarked ? facts_[ref].marking : marking; }
  Marking marking_of(Ref ref) const { return facts_[ref].marking; }

  void observe(Ref ref, uint64_t value) { facts_[ref].observed = value; }
  // What a load gave while recording.
  uint64_t observed(Ref ref) const { return facts_[ref].observed; }
  void mark_read(Ref ref) { facts_[ref].was_read = true; }
  bool was_read(Ref ref) const { return facts_[ref].was_read; }

  // Nothing made so far can be used again, but for constants.
  void end_lifetimes() { oldest_usable_ = size(); }

 private:
  struct Facts {
    uint64_t maybe_ones = 0;
    uint64_t observed = 0;
    Ref replacement = 0;  // Itself, if there is none.
    uint32_t step = 0;
    Ref last_test = 0;   // The last guard that looks at nothing else. For such a guard, the one before it.
    Ref settled_by = 0;  // The guard after which it is known to be its replacement, a constant.
    uint16_t conditions = 0;
    Marking marking = unmarked;
    bool is_pinned = false;
    bool was_read = false;  // From a cell.
  };

  Ref resolve_replaced(Ref ref);
  Ref share(const Node& node);
  std::optional<Ref> simplify(Node& node);
  std::optional<Ref> simplify_sum(const Node& node);
  std::optional<Ref> simplify_and(Node& node);
  std::optional<Ref> simplify_with_constant(Node& node);
  Ref divide_signed(Ref dividend, uint64_t divisor);
  Ref narrowed(Ref ref, uint64_t mask) const;
  Ref plainest_test(Ref flags_value, Condition condition);
  Ref subject_of(Ref flags_value) const;
  void merge_tests(Ref guard, Ref value);
  void look_through_test(Ref& flags_value, Condition& condition) const;
  std::optional<bool> decide(Ref flags_value, Condition condition) const;
  uint64_t maybe_ones(const Node& node) const;
  uint64_t ones(Ref ref) const { return facts_[ref].maybe_ones; }

  std::function<uint32_t()> snapshot_;
  Vector<Node> nodes_;
  Vector<Facts> facts_;
  Vector<Ref> table_;  // Open addressing. Zero is a free place.
  Ref oldest_usable_ = 0;
  uint32_t step_ = 0;
  bool contradictory_ = false;
};

}  // namespace binsmith::jit
