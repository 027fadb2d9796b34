// Compiled traces. A tree is the trace that starts at a junction, with the side traces that grew from its exits.
#pragma once

#include <memory>

#include "jit/backend/lower.h"
#include "jit/engine/pads.h"

namespace binsmith::jit {

struct Trace;

// An exit is first carried out by the engine, which takes as long as a hundred instructions. One that is taken often
// gets a shortcut, a trace that only leaves, and one that stays hot gets a side trace.
struct Exit {
  // Compiled code knows where these two are.
  uint64_t code = address_of(&binsmith_jit_exit);
  int64_t countdown = 0;  // Until the next of those steps.

  Trace* trace = nullptr;
  LoweredExit lowered;
  uint8_t failures = 0;
  uint16_t passages_missed = 0;  // Its trace has counted them, and they come after it.

  bool has_shortcut() const { return code != address_of(&binsmith_jit_exit); }
  const Node& node() const;
  const Snapshot& snapshot() const;
};

struct Trace {
  Tree* tree = nullptr;
  const Exit* origin = nullptr;
  uint64_t number = 0;
  uint64_t ordinal = 0;  // Among those that have run, with stop-after.
  uint32_t steps = 0;
  // How many of its ancestors start in the same interpreted instruction.
  uint32_t repeats = 0;
  Body body;
  Vector<Scope> scopes;
  Vector<Exit> exits;
  Vector<Pad> pads;
  std::atomic<bool> is_dropped = false;
};

inline const Node& Exit::node() const { return trace->body.nodes[lowered.node]; }
inline const Snapshot& Exit::snapshot() const { return trace->body.snapshots[node().snapshot]; }

// A row of `stats`.
struct Tally {
  Hook hook = Hook::none;
  uint64_t id = 0;
  uint64_t entries = 0;
  uint64_t iterations = 0;
  uint64_t exits = 0;
  uint64_t traces = 0;
  uint64_t side_traces = 0;
  uint64_t recorded = 0;
  uint64_t kept = 0;
  uint64_t code_bytes = 0;
  Reason gave_up = Reason::none;
};

struct Tree {
  // stubs.S knows where these four are.
  std::atomic<uint64_t> code = address_of(&binsmith_jit_cold);
  int64_t countdown = 0;  // Until the next attempt to record it.
  uint64_t resume = 0;    // Where the interpreter goes on.
  Junction junction;

  std::atomic<uint64_t> entry = 0;  // Its code, even while that is set aside.
  bool is_short_loop = false;
  int64_t balance = 0;  // See ledger.h.
  int64_t debt = 0;
  bool loops = false;
  uint32_t invalidations = 0;
  Module* module = nullptr;
  Hook hook = Hook::none;
  std::atomic<uint32_t> setbacks = 0;
  uint32_t unclosed = 0;  // Recordings in a row that left the loop.
  std::atomic<uint32_t> side_traces = 0;
  // Dropped ones stay until the cache is flushed: another thread may drop a trace while it runs.
  Vector<std::unique_ptr<Trace>> traces;
  Tally tally;

  bool has_code() const { return entry != 0; }
  bool is_running() const { return code != address_of(&binsmith_jit_cold); }
};
static_assert(offsetof(Tree, junction) == 24 && offsetof(Junction, id) == 8);

// The interpreter's state at an exit, worked out from the trace's registers and slots.
class ExitState {
 public:
  ExitState(const Exit& exit, const Machine& in_trace) : exit_(exit), in_trace_(in_trace) {}

  uint64_t value_of(Ref ref) const;
  // Dead registers are zero.
  Machine machine() const;

  // Calls `store` with the address, size and value of each store that memory still lacks.
  template <typename Store>
  void each_deferred(const Store& store) const {
    for (const Cell& cell : exit_.snapshot().cells) {
      if (cell.store != 0)
        store(value_of(cell.base) + static_cast<uint64_t>(cell.offset), cell.size, value_of(cell.value));
    }
  }

 private:
  const Exit& exit_;
  const Machine& in_trace_;
};

}  // namespace binsmith::jit
