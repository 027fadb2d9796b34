#pragma once

#include <string>
#include <string_view>

namespace binsmith::symbols {

// A C++ or Rust name without its parameters, as `c++filt -p` gives it, but without Rust's hashes. As there, a suffix
// such as ".constprop.0" goes with the parameters. Any other name comes back unchanged.
std::string demangle(std::string_view symbol);

// The same, but a C++ function keeps its parameters.
std::string demangle_with_parameters(std::string_view symbol);

}  // namespace binsmith::symbols
