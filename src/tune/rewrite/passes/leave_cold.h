#pragma once

#include "rewrite/passes/weigh.h"

namespace binsmith::rewrite {

// Takes cold nodes out of the layout, and has the others jump to their old code. `inlined_calls` are the addresses at
// which debug information has those start, in order.
void leave_cold(const Original& original, const Weights& weights, std::span<const Address> inlined_calls, Graph& graph);

}  // namespace binsmith::rewrite
