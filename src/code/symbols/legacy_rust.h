#pragma once

#include <string>
#include <string_view>

namespace binsmith::symbols {

// rustc's older scheme is a nested C++ name that ends in a hash, with punctuation spelled as in "$LT$". This gives the
// path without the hash, or nothing if the symbol is of another kind.
std::string demangle_legacy_rust(std::string_view symbol);

}  // namespace binsmith::symbols
