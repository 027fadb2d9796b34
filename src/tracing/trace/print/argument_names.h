// What -N puts before each argument.
#pragma once

#include <string>

namespace binsmith::trace {

// "fd=3, buf=..." for "3, ...". If `arguments` grows at its end, so does the result.
std::string with_argument_names(std::string_view call, std::string_view arguments);

}  // namespace binsmith::trace
