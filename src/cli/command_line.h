#pragma once

#include "cli/command.h"

namespace binsmith::cli {

// Reads options as getopt does, bundles and all. `arguments` starts with the command's name. Returns false if help was
// asked for, and throws an Error that names a bad option or a missing operand.
bool read_command_line(const Command& command, std::span<char* const> arguments);

}  // namespace binsmith::cli
