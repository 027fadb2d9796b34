// The addresses that a function computes, beyond those that single instructions hold.
#pragma once

#include "program/program.h"

namespace binsmith::reach {

// The addresses `origin + index * stride`.
struct Walk {
  Address from = 0;  // The instruction.
  Address origin = 0;
  uint64_t stride = 0;
  std::optional<uint64_t> span;          // From the first address to the last, if a mask proves it.
  std::vector<program::Extent> guarded;  // The same, for each comparison of the index that may be its guard.
  bool goes_back = false;
  bool is_load = false;        // Of something that is large enough for a pointer. Otherwise the address is passed on.
  bool is_called = false;      // What it loads.
  bool may_be_biased = false;  // The origin may stand for an index that is never used, and so be any address.
};

struct ComputedAddresses {
  struct Fixed {
    Address from = 0;
    Address target = 0;
    isa::Use use = isa::Use::none;
    uint8_t access_size = 0;
    bool is_called = false;  // It, or what is loaded from it.
  };

  std::vector<Fixed> fixed;
  std::vector<Walk> walks;
};

ComputedAddresses find_computed_addresses(const program::Program& program, const program::Function& function,
                                          const program::Body& body);

}  // namespace binsmith::reach
