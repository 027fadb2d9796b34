// How a call's arguments are written.
#pragma once

#include <cstddef>
#include <cstdint>

#include "trace/calls/name_set.h"

namespace binsmith::trace {

struct Style {
  enum class Hex : uint8_t { never, unprintable, always };  // -x, -xx
  enum class Targets : uint8_t { none, paths, details };    // -y, -yy

  size_t string_limit = 32;  // -s. It also bounds arrays, and never paths.
  bool is_verbose = false;   // -v
  Hex hex = Hex::never;
  Targets targets = Targets::none;
};

}  // namespace binsmith::trace
