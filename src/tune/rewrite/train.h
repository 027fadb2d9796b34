#pragma once

#include "profile/profile.h"
#include "rewrite/outcome.h"

namespace binsmith::rewrite {

// Instruments the chosen functions into a temporary folder, under its own name, and runs each shell command with {}
// standing for that copy and {dir} for the folder. What they print goes to standard error. Throws if one fails, or
// nothing ran.
profile::Profile train(const Original& original, const Choice& choice, std::span<const std::string> commands);

}  // namespace binsmith::rewrite
