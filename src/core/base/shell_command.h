#pragma once

#include <string>
#include <vector>

namespace binsmith {

struct Blank {
  std::string name;
  std::string value;
};

// The arguments that run a user's command with /bin/sh, with each {NAME} filled in. The values go in as the variables
// binsmith_NAME, so that no character of theirs is ever read as the shell's, within quotes or not.
std::vector<std::string> shell_command(std::string_view command, const std::vector<Blank>& blanks);

}  // namespace binsmith
