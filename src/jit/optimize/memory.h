// What a trace knows about memory: it forwards stores to loads, and defers the stores that will be overwritten.
//
// Machine code has no types, so any two pointers may be the same. Giving up there would keep every variable of the
// interpreted program in memory. Instead the trace speculates, and checks. A pointer that was seen inside the region
// is guarded to be at the same distance from the anchor, and is then replaced by it. One that was seen outside is
// guarded to miss the part of the region that the trace uses. In a loop, both guards mostly run only once.
//
// A deferred store keeps its place among the nodes. Exits carry it out until it is overwritten, and if it never is,
// it is committed: made real, at that same place, so that its value need not wait in a register.
#pragma once

#include "jit/ir/range_set.h"
#include "jit/optimize/values.h"
#include "jit/record/module.h"

namespace binsmith::jit {

struct Access {
  Ref address;
  uint8_t size;
  uint64_t observed;
  Ref pointer = 0;  // The register that the address is a fixed offset from.
  bool is_from_stack_pointer = false;
};

class Memory {
 public:
  // `stack` is the observed value of stack_ref.
  Memory(Values& values, const Module& module, const RangeSet& immutable, uint64_t stack);

  Ref load(Access access);
  // False if memory already holds the value.
  bool store(const Access& access, Ref value);

  void mark_region(Ref start, Range observed);
  void mark_locals(Range shared, int64_t stack);
  // Notices a pointer into the frame that a LOCALS hint covers.
  void recognise(Ref value, uint64_t observed);
  void enter_call(int64_t stack);
  void leave_call(int64_t stack);
  // The value is used in a way that may leave a copy of it where the trace cannot see.
  void escape(Ref value);
  const Privacy& privacy() const { return privacy_; }

  void commit(Cell& cell);
  void commit_all();
  // For a call. Frames are no longer private, and the region has no anchor.
  void forget_all();
  void anchor_at(Ref anchor, uint64_t observed, bool is_vouched_for);

  // Leaves out cells of the C stack below `dead_below`.
  void describe(Snapshot& snapshot, int64_t dead_below);
  // Starts from a parent's snapshot, whose values have been made anew.
  void inherit(const Snapshot& snapshot, uint64_t observed_anchor);

  Vector<Cell>& cells() { return cells_; }
  void defer_store(Cell& cell);
  std::optional<Ref> anchor() const { return is_anchored_ ? std::optional(windows_.back().anchor) : std::nullopt; }
  uint64_t observed_anchor() const { return observed_anchor_; }
  // Whether the anchor comes from a hint. If it was only seen in the region, it may lead to an object another time.
  bool is_vouched_for() const { return is_vouched_for_; }

  // Completes the guards that keep pointers out of the region, now that its used part is known. `loop` is the first
  // node that repeats, or zero. Gives the immutable memory that was read.
  Vector<Range> finish(Ref loop);

 private:
  struct Window {
    Ref anchor;
    Offsets used;
  };

  // That base + offsets misses a window. Its guard is needed only if the trace comes to rely on it.
  struct Separation {
    Ref guard;
    Ref base;
    Offsets offsets;
    size_t window;
    bool is_needed = false;
    Vector<Ref> bypassed;  // Deferred stores that a load through this base came after.
  };

  Cell locate(const Access& access);
  Cell in_region(Values::Sum sum, const Access& access);
  void choose_anchor(Ref base, uint64_t observed_base);
  void promote_base(Access& access);
  Separation* separate(const Cell& cell);
  bool may_alias(const Cell& a, const Cell& b) const;
  bool is_field(const Cell& cell) const;
  void remember(Cell cell);
  void end_region();
  void end_privacy();

  Values* values_;
  const Module* module_;
  const RangeSet* immutable_;
  uint64_t stack_;
  Vector<Cell> cells_;
  Privacy privacy_;
  Range extent_;
  std::optional<Ref> hinted_start_;  // Of the last REGION, unless a call has come since.
  uint64_t observed_start_ = 0;
  bool is_anchored_ = false;
  bool is_vouched_for_ = false;
  uint64_t observed_anchor_ = 0;
  uint32_t region_stores_ = 0;
  Vector<Window> windows_;
  Vector<Separation> separations_;
  Vector<Range> folded_;
};

}  // namespace binsmith::jit
