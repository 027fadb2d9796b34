// A profile's counts as moves from one instruction to another, which takes the program to work out.
#pragma once

#include "profile/profile.h"
#include "program/program.h"

namespace binsmith::profile {

struct Transfer {
  enum class Kind : uint8_t { falls_through, jump, call };

  Address from = 0;
  Address to = 0;
  uint64_t count = 0;
  Kind kind = Kind::jump;
};

// Of the block that holds the address.
uint64_t count_at(const Function& counts, Address address);

// A case that several indirect jumps may reach is shared among them as they ran.
std::vector<Transfer> transfers_of(const Function& counts, const program::Body& body);

}  // namespace binsmith::profile
