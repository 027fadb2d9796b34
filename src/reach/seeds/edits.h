// The changes to an input that might make a comparison come out the other way.
#pragma once

#include "reach/seeds/sites.h"

namespace binsmith::reach {

struct Edit {
  size_t at = 0;
  size_t removed = 0;
  std::string bytes;

  size_t end() const { return at + bytes.size(); }
  std::string applied_to(Bytes input) const;
  bool operator==(const Edit&) const = default;
};

// Most compared values are copies of a few bytes of the input. Each edit finds one operand there, in either byte order
// or in decimal, and writes the other in its place. Those soonest after `cursor` come first.
std::vector<Edit> direct_edits(const Sighting& sighting, Bytes input, size_t cursor);

// How much a gap grows if one is added to the byte at each place.
using Slopes = std::vector<std::pair<size_t, int64_t>>;

// For a value that is a weighted sum of bytes: changes them so that it grows by `wanted`, if they can.
std::optional<Edit> edit_along(Slopes slopes, int64_t wanted, Bytes input);

// No two neighbours repeat within it, so a value that is read from it can be found again.
std::string filler(size_t start, size_t size);

}  // namespace binsmith::reach
