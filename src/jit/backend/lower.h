// Writes the machine code of a trace.
#pragma once

#include "jit/optimize/optimize.h"

namespace binsmith::jit {

struct LoweredExit {
  Ref node;
  Vector<Placed> places;
  // The displacements of the jumps to it, which a side trace redirects. For a check, where the code goes on.
  Vector<uint64_t> jumps;
};

struct Lowered {
  uint64_t address = 0;
  Vector<uint8_t> code;
  Vector<LoweredExit> exits;
  Vector<uint64_t> call_returns;  // Where the code goes on after each call.
  Vector<uint64_t> addresses;     // Of each node's code, and of the end.
  uint32_t instructions = 0;      // On the trace, without the stubs of its exits.
  uint32_t loop_instructions = 0;
};

// What the code refers to.
struct Linkage {
  uint64_t address = 0;
  bool is_root = false;
  // An exit jumps through the first word at first_exit + exit_size * index, with that address in rax.
  uint64_t first_exit = 0;
  uint64_t exit_size = 0;
  // A link jumps through the first word here, with this in rax.
  uint64_t link = 0;
  // If set, the trace first counts down the second word at rax, and goes here instead when that runs out.
  uint64_t when_hot = 0;
  Vector<uint64_t> pads;  // The code that makes each call.

  // `saving` is added here whenever the trace starts.
  uint64_t balance = 0;
  int64_t saving = 0;

  // `passages` is taken from here likewise, and perhaps in each iteration. A root that finds too few goes to
  // `when_due`, with `tree` in rax.
  uint64_t passages_left = 0;
  int64_t passages = 0;
  bool counts_iterations = false;
  uint64_t tree = 0;
  uint64_t when_due = 0;

  // Counters, or zero.
  uint64_t entries = 0;
  uint64_t iterations = 0;
  uint64_t guards_until_failure = 0;
};

// Throws GiveUp.
Lowered lower(const Body& body, const Linkage& linkage);

}  // namespace binsmith::jit
