// Runs the user's commands on copies of the program. Each copy lies in a temporary folder under the program's own name,
// and in a command {} stands for it and {dir} for the folder.
#pragma once

#include "rewrite/optimize.h"

namespace binsmith::rewrite {

// Instruments the chosen functions. What the commands print goes to standard error. Throws if one fails, or nothing
// ran.
profile::Profile train(const Original& original, const Choice& choice, std::span<const std::string> commands);

// Has `optimize` write its result, times that beside the original, and then writes it to `out`. Throws if the commands
// fail with the result alone. Without `rounds`, there are as many as fit in some seconds.
Optimization try_out(const Original& original, std::span<const std::string> commands, std::optional<unsigned> rounds,
                     const std::function<Optimization(OutputFile&)>& optimize, OutputFile& out);

}  // namespace binsmith::rewrite
