// Gives registers to a trace's values while its code is written, first node to last.
//
// A trace is a straight line, so the future is known, and when registers run out the value whose next use is furthest
// away is spilled. What only exits need has no next use at all, and goes first. rax is never given out.
#pragma once

#include <optional>

#include "jit/backend/assembler.h"
#include "jit/optimize/optimize.h"

namespace binsmith::jit {

class Allocator {
 public:
  Allocator(const Body& body, Assembler& code);

  // Starts on a node. Registers that are asked for stay put until the next.
  void advance(Ref position);

  bool prefers_xmm(Ref ref) const { return values_[ref].prefers_xmm; }
  bool dies_here(Ref ref) const { return values_[ref].last_use <= position_; }
  bool is_in_register(Ref ref) const { return values_[ref].place < xmm_high; }

  // Takes over the inputs that start at `first`, which are all in place at once.
  void receive_inputs(Ref first);

  Register in_general(Ref ref);
  Register in_xmm(Ref ref);
  // Wherever it is: a register, a slot, or an immediate.
  Operand anywhere(Ref ref);
  // A general register or memory.
  Operand integer(Ref ref, uint8_t size);
  // An SSE register or memory.
  Operand floating(Ref ref);

  // The register for a result. It may be that of an operand which dies here, but not that of `other`.
  Register define(Ref ref, bool xmm, Ref reuse = 0, Ref other = 0);
  // Frees a register that an instruction insists on.
  void clobber(Register name);

  void enter_loop();
  void repeat_loop();
  // Puts values where the interpreter would have them. The flags are left alone.
  void hand_over(const Snapshot& snapshot);
  Vector<Placed> places_for(const Snapshot& snapshot) const;

 private:
  struct Value {
    Ref last_use = 0;
    Vector<Ref> uses;       // Those on the trace itself.
    Place place = nowhere;  // Its register.
    Place slot = nowhere;
    Place hint = nowhere;
    bool prefers_xmm = false;
  };

  struct Move {
    Place to;
    Place from;  // `nowhere` for a constant.
    int64_t plus;
  };

  void find_uses();
  void note_use(Ref ref, Ref position, bool on_trace);
  void choose_classes();
  Ref next_use(Ref ref) const;
  bool is_held(Ref ref) const;
  bool is_free(Place place) const;
  Register take(bool xmm, Place hint);
  Place take_slot(Ref owner);
  void spill(Ref ref);
  void evict(Register name);
  void assign(Ref ref, Register name);
  Move move_of(Place to, Ref ref) const;
  void move_all(Vector<Move> moves);
  void move(const Move& move);
  Place save(Place place);

  const Body& body_;
  Assembler& code_;
  Vector<Value> values_;
  std::array<Ref, first_slot + slot_count> owners_ = {};
  size_t places_used_ = flags;
  RegisterSet locked_ = 0;
  Ref position_ = 0;
  Ref loop_ = 0;
  Vector<Placed> at_loop_top_;
};

}  // namespace binsmith::jit
