// Profiles on disk. Each holds a map of what its counters stand for, so it means the same to every later release,
// however that one would cut the program into blocks.
#pragma once

#include <span>

#include "profile/profile.h"

namespace binsmith::profile {

// The map's entry for one function. Its counters are those of its edges that have one, in order.
std::string describe(const Function& function);

struct Shape {
  Identity program{};
  std::string program_name;
  bool is_exact = false;
  uint64_t counters = 0;
  uint64_t call_sites = 0;
  std::string descriptions;  // Of the functions, by address.
};

// The header and then the map, without the counters that go between them.
std::string blank_profile(const Shape& shape);

// Whether a program whose blank profile this is would add to `existing`.
bool fits(Bytes blank, Bytes existing);

std::string profile_bytes(const Profile& profile);

bool is_profile(Bytes bytes);

// Throws a FormatError that says what is wrong.
Profile parse_profile(Bytes bytes);

// These throw an Error that names the file.
Profile read_profile(const std::string& path);
void require_program(const Profile& profile, const std::string& path, const Identity& program,
                     std::string_view program_path);

}  // namespace binsmith::profile
