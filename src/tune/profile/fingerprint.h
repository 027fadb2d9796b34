// What lets a function and its blocks be known again in a later build, where every address has changed.
#pragma once

#include "program/program.h"

namespace binsmith::profile {

// Profiles store these hashes, so a change to how they are made needs a new version of the format.
struct Fingerprint {
  struct Block {
    Address address = 0;
    uint32_t size = 0;
    uint16_t exact = 0;  // Of its instructions, without their addresses.
    uint8_t loose = 0;   // Only of how many there are, and which of them call, jump or use an address.
  };

  uint64_t name = 0;  // Zero if it has none.
  uint64_t body = 0;  // Zero if the profile has no fingerprints.
  std::vector<Block> blocks;
};

Fingerprint fingerprint_of(const program::Program& program, const program::Function& function,
                           const program::Body& body);

}  // namespace binsmith::profile
