// Reads the values of options. Each throws an Error that says what it expected.
#pragma once

#include <string>
#include <vector>

#include "base/error.h"

namespace binsmith::cli {

uint64_t read_count(std::string_view text, uint64_t least = 0, uint64_t most = UINT64_MAX);

// Bytes, or with K, M, G or T (and "iB" or "B") powers of 1024.
uint64_t read_size(std::string_view text);

double read_seconds(std::string_view text);

// The place of `text` among `choices`.
size_t read_choice(std::string_view text, const std::vector<std::string_view>& choices);

}  // namespace binsmith::cli
