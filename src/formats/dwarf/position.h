#pragma once

#include <compare>
#include <cstdint>

namespace binsmith::dwarf {

inline constexpr uint32_t no_index = UINT32_MAX;

// A place in the source.
struct Position {
  uint32_t file = no_index;  // An index into its owner's list of files.
  uint32_t line = 0;         // Zero if unknown.
  uint32_t column = 0;

  auto operator<=>(const Position&) const = default;
};

// It holds from its address up to the next row's.
struct LineRow {
  uint64_t address = 0;
  Position position;
};

}  // namespace binsmith::dwarf
