#pragma once

#include "rewrite/passes/weigh.h"

namespace binsmith::rewrite {

// Has the calls that ran go to another file straight through the GOT, as -fno-plt would, and not by way of a stub.
void bypass_plt(const Original& original, const Weights& weights, Graph& graph);

}  // namespace binsmith::rewrite
