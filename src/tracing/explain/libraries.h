// The loader passes over a library that is for another machine without a word, and then says that there is none.
#pragma once

#include "explain/cause.h"

namespace binsmith::explain {

// Fills in the cause, if the process could not load a library that it had opened. `suspect` is its likeliest failed
// call, or null.
bool blame_foreign_library(const Process& process, const Failure* suspect, Cause& cause);

}  // namespace binsmith::explain
