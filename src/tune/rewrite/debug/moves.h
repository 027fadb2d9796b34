// Where old code went.
#pragma once

#include "rewrite/output/linker.h"

namespace binsmith::rewrite {

// A span, now that it has an address. A jump that was dropped has no size.
struct Move {
  Address origin = 0;
  Address address = 0;
  uint32_t size = 0;
  Span::Kind kind = Span::Kind::added;

  Address end() const { return address + size; }
};

class Moves {
 public:
  Moves(std::span<const Copy> copies, const Linker& linker);

  // The new code that came from some old, by its new address.
  std::vector<Move> of(program::Extent old) const;

  // Where the instruction itself now is, if it has a copy.
  std::optional<Address> place_of(Address old) const;

  // The patch that covers an old address. Null if there is none.
  const program::Extent* patch_at(Address old) const;

 private:
  std::vector<Move> verbatim_;  // Both by origin. These have their size there too, and do not overlap.
  std::vector<Move> others_;
  std::vector<program::Extent> patches_;
};

}  // namespace binsmith::rewrite
