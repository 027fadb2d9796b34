// Shortens an old and a new value to the places in which they differ.
#pragma once

#include <string>

#include "diff/evidence/places.h"

namespace binsmith::diff {

class Excerpts {
 public:
  // The values must outlive it.
  explicit Excerpts(Both<Bytes> values);

  // In characters, for both values together: enough to show the first few places, without their surroundings.
  size_t least_room() const;

  // At most `room` characters together, with "…" for each part that is left out.
  Both<std::string> fit(size_t room) const;

 private:
  Both<std::string> spell(size_t place_count, size_t detail) const;

  Both<Bytes> values_;
  std::vector<Edit> places_;
};

// For a finding's summary. Short values stay whole, and an empty one is "(none)".
Both<std::string> changed_parts(Both<Bytes> values);

// At most `width` characters, with "…" in place of the middle.
std::string elide_middle(std::string_view text, size_t width);

}  // namespace binsmith::diff
