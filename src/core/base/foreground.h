// Runs a command of the user's, with our terminal and input, and leaves none of it running if it fails or we are
// stopped.
#pragma once

#include <string>
#include <vector>

namespace binsmith {

// `command` is a program's path and its arguments. What it prints goes to standard error. Returns its wait status, and
// heeds an InterruptionGuard.
int run_in_foreground(std::vector<std::string> command);

}  // namespace binsmith
