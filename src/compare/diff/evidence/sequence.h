#pragma once

#include <span>
#include <vector>

#include "base/budget.h"
#include "diff/both.h"

namespace binsmith::diff {

struct Range {
  size_t begin = 0;
  size_t end = 0;

  size_t size() const { return end - begin; }
  bool empty() const { return begin == end; }
};

// The items of `a` are replaced by those of `b`. Either may be empty.
using Edit = Both<Range>;

// Edits that turn one sequence into the other, in order, with at least one equal item between any two. They are few,
// though not always fewest. Throws if `clock` runs out.
std::vector<Edit> diff_sequences(Both<std::span<const std::string_view>> items, const Budget& clock);

// The same for items that are known by a number or a good hash.
std::vector<Edit> diff_hashes(Both<std::span<const uint64_t>> hashes, const Budget& clock);

}  // namespace binsmith::diff
