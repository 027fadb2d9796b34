#pragma once

#include <string>
#include <string_view>

namespace binsmith::symbols {

// A C++ or Rust name without its parameters, as `c++filt -p` gives it. Any other comes back unchanged.
std::string demangle(std::string_view symbol);

}  // namespace binsmith::symbols
