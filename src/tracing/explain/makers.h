// From a file that is missing or short to the process that should have made it.
#pragma once

#include "explain/culprit.h"

namespace binsmith::explain {

// One that failed before `reader` missed a file, and that had set out to write that file.
std::optional<Culprit> maker_of_missing(const History& history, ProcessId reader, const Failure& miss);

// A clause on an input that was not whole though its writer succeeded: "it had read a.txt before gen had finished it".
// Empty if there is none.
std::string flaw_of_input(const History& history, ProcessId reader);

}  // namespace binsmith::explain
