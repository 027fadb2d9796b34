// How often each block and edge of one program ran.
#pragma once

#include <array>
#include <string>

#include "elf/file.h"
#include "profile/fingerprint.h"

namespace binsmith::profile {

// As an edge's start: a call, an indirect jump or an exception. As its end: a return, or an indirect or tail jump.
inline constexpr uint32_t outside = UINT32_MAX;

struct Block {
  Address address = 0;
  uint32_t size = 0;
  uint64_t count = 0;
};

struct Edge {
  uint32_t from = outside;  // Indexes of blocks.
  uint32_t to = outside;
  uint64_t count = 0;
  bool has_counter = false;  // Otherwise its count was worked out from the others.
};

// An indirect call.
struct CallSite {
  static constexpr Address in_another_module = 1;

  Address address = 0;
  std::vector<std::pair<Address, uint64_t>> targets;
  uint64_t overflow = 0;  // Calls that went to none of them, for want of room.
};

struct Function {
  Address address = 0;
  uint64_t calls = 0;         // How often it was entered at its address.
  std::vector<Block> blocks;  // By address. None if it never ran.
  std::vector<Edge> edges;
  std::vector<CallSite> call_sites;
  bool is_partial = false;  // It can also run uncounted, so a count of zero proves nothing.
  Fingerprint print;        // Without blocks, if it never ran.
};

// A digest of a file's loaded sections, which stripping leaves as they are.
using Identity = std::array<uint8_t, 32>;
Identity identity_of(const elf::File& file);

struct Profile {
  Identity program{};
  std::string program_name;
  bool is_exact = false;
  uint64_t runs = 0;
  std::vector<Function> functions;  // By address. Those that were not instrumented are missing.

  const Function* find(Address address) const;
};

// Fills in the edges without counters from what flows into and out of each block, and then the blocks and calls.
void solve(Function& function);

// Adds `more`, which must be of the same program.
void merge(Profile& sum, Profile more);

}  // namespace binsmith::profile
