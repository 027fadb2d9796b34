#pragma once

#include "cli/command.h"

namespace binsmith::cli {

// Reads options as getopt does, bundles and all, for a command with `take_operands`. `arguments` starts with the
// command's name. Returns false if help was asked for, and throws an Error that names a bad option.
bool read_command_line(const Command& command, std::span<char* const> arguments);

}  // namespace binsmith::cli
