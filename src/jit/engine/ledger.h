// Estimates, in machine instructions, of what traces save.
//
// Each trace adds its estimate to its tree's balance whenever it starts. A side trace also takes back what its parent
// claimed for the part that it did not run. The balances decide how much time compiling may take, and which trees go.
#pragma once

#include "jit/engine/tree.h"

namespace binsmith::jit {

// Going into a trace and out again, with the branch that is then mispredicted.
constexpr int64_t round_trip = 100;

// For one run of a trace, or for the first iteration of a loop.
int64_t saving_of(const Trace& trace);

bool has_loop(const Trace& trace);
bool is_short_loop(const Trace& trace);

}  // namespace binsmith::jit
