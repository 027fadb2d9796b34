// Finds where a script or makefile fills a variable that is named for a secret other than by a plain assignment.
#pragma once

#include <optional>
#include <string_view>
#include <vector>

namespace binsmith::report {

// All are parts of the script, so a word may still hold a variable or a pattern.
struct SecretLoad {
  std::string_view variable;
  std::vector<std::string_view> command;  // The words of the program that prints it.
  std::optional<std::string_view> file;   // Empty if the statement does not say which.
  std::string_view text;                  // The value itself, if the script spells it out.
  bool takes_fields = false;              // The rest of the file may be something else.
};

std::vector<SecretLoad> secret_loads(std::string_view script);

}  // namespace binsmith::report
