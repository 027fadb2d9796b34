// How many instructions ran where.
#pragma once

#include "profile/profile.h"

namespace binsmith::profile {

// Of a function or of one of its blocks.
struct Heat {
  double instructions = 0;
  uint64_t count = 0;
  Address address = 0;
  const program::Function* function = nullptr;
};

// Only what ran.
struct ProgramHeat {
  std::vector<Heat> functions;
  std::vector<Heat> blocks;
  double total = 0;
};

ProgramHeat heat_of(const Profile& profile, const program::Program& program);
void keep_hottest(std::vector<Heat>& heat, size_t count);

// "1,234"
std::string whole(double number);

}  // namespace binsmith::profile
