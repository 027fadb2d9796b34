#pragma once

#include <cstdint>
#include <string_view>

namespace binsmith::symbols {

// Whether a name in Rust's v0 mangling (_R…) is well formed, and at most `most` bytes long once each of its
// back-references is replaced by what it refers to. Takes no more steps than that.
bool is_rust_name_within(std::string_view symbol, uint64_t most);

}  // namespace binsmith::symbols
