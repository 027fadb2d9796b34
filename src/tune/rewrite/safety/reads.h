// Finds the code that a program reads as data.
#pragma once

#include "program/program.h"

namespace binsmith::rewrite {

struct Reads {
  struct Read {
    Address base = 0;  // The address that was taken.
    program::Extent bytes;
  };

  std::vector<Read> reads;
  std::vector<program::Extent> measured;  // Between two addresses that were subtracted, or one stepped up to the other.
  std::vector<Address> compared;

  // All that is read, in order and without overlaps.
  std::vector<program::Extent> extents() const;
};

// Follows the address of code that `taker` puts into a register, and adds what is done with it.
void follow_address(const program::Program& program, const isa::Instruction& taker, Address address, Reads& out);

// Whether the function reads what follows the call to it, or returns to some other place near that.
bool looks_past_its_call(const program::Program& program, Address function);

}  // namespace binsmith::rewrite
