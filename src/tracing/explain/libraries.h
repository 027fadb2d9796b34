// The loader's messages leave out its reasons: which library it passed over, which stale one won, and who asked for it.
#pragma once

#include "explain/cause.h"
#include "explain/suspects.h"

namespace binsmith::explain {

// Fills in the cause, if a library is to blame for the failure of its process.
bool blame_library(const History& history, std::span<const Suspect> suspects, Cause& cause);

}  // namespace binsmith::explain
