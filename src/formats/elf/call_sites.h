// All that it takes to write an exception table again for code that has moved.
#pragma once

#include "elf/unwind.h"

namespace binsmith::elf {

struct CallSite {
  uint64_t begin = 0;
  uint64_t end = 0;
  uint64_t landing_pad = 0;  // Zero for none.
  uint64_t action = 0;       // One more than an offset into the actions, or zero.
};

struct CallSites {
  std::vector<CallSite> sites;
  Bytes actions;
  std::vector<EncodedPointer> types;  // The first is number 1.
  bool are_types_indirect = false;
  Bytes specifications;  // What follows the types.
};

// As read_exception_table.
CallSites read_call_sites(Bytes bytes, uint64_t address, uint64_t code);

}  // namespace binsmith::elf
