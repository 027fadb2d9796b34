// A jump table that no comparison bounds runs straight into the next one, whose entries often seem to lead into the
// function too. The code that points to that next table may lie behind the very jump that we are resolving, so only a
// linear pass over the function can tell where the table ends.
#pragma once

#include "isa/isa.h"
#include "program/image.h"

namespace binsmith::program {

struct Sweep {
  std::vector<Address> starts;   // Of instructions, sorted. Empty if some bytes did not decode.
  std::vector<Address> targets;  // What they point to, sorted.

  bool may_start_at(Address address) const { return starts.empty() || std::ranges::binary_search(starts, address); }
};

Sweep sweep(const Image& image, const isa::Isa& isa, const Function& function);

}  // namespace binsmith::program
