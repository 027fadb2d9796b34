// What --help prints.
#pragma once

#include "cli/command.h"

namespace binsmith::cli {

std::string list_of(const std::vector<Command>& commands);
std::string help_for(const Command& command);

}  // namespace binsmith::cli
