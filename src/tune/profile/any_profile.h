#pragma once

#include "profile/carry_over.h"

namespace binsmith::profile {

// Reads a profile of ours, a .fdata file, perf.data or the text of `perf script`, and fits it to the program. Throws an
// Error that names the file if it is none of these, is damaged or empty, or hardly fits.
Fitted read_any_profile(const std::string& path, const program::Program& program, const std::string& program_path);

}  // namespace binsmith::profile
