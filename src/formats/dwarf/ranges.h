#pragma once

#include <functional>

#include "dwarf/entries.h"

namespace binsmith::dwarf {

struct Range {
  uint64_t start = 0;
  uint64_t end = 0;
};

// What the offsets in its lists count from, until a list says otherwise.
uint64_t base_address_of(const Unit& unit);

// A list of before version 5. `visit` reads whatever follows each range.
void read_old_list(const Unit& unit, Reader& in, const std::function<void(Range)>& visit);

// The addresses of an entry's code, as they are stated: some may be empty, or of code that the linker discarded.
std::vector<Range> ranges_of(const Entry& entry);

// The bytes of its list of ranges, within their section. Empty if it has no list.
Bytes stored_ranges_of(const Entry& entry);

}  // namespace binsmith::dwarf
