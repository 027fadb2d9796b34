// Finds the secrets that give themselves away by where they stand, or by their form.
#pragma once

#include <string_view>
#include <vector>

namespace binsmith::report {

struct SecretPlace {
  std::string_view value;  // A part of the text.
  std::string_view name;   // The variable, option, header or URL scheme that it belongs to. May be empty.
};

// In order, and apart from each other. The text may be commands, messages, settings or raw bytes.
std::vector<SecretPlace> secret_places(std::string_view text);

}  // namespace binsmith::report
