#pragma once

namespace binsmith::cli {

// Runs the command that the arguments name, and returns the exit status.
int run(int argc, char** argv);

}  // namespace binsmith::cli
