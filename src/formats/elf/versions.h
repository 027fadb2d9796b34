// Symbol versions. Each reader throws a FormatError if its section is damaged.
#pragma once

#include "elf/file.h"

namespace binsmith::elf {

struct Version {
  std::string_view file;  // The library that must have it. For a version that is defined here, its parent, if any.
  std::string_view name;
  uint16_t index = 0;
  uint16_t flags = 0;
  uint32_t hash = 0;
};

std::vector<Version> read_needed_versions(const File& file);
std::vector<Version> read_defined_versions(const File& file);

}  // namespace binsmith::elf
