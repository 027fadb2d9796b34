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

// For each of the `count` dynamic symbols, the name of the version that it has or needs. Empty where it has none.
std::vector<std::string_view> read_symbol_versions(const File& file, size_t count);

// GLIBC_2.34 is release "2.34" of the family "GLIBC". One such as GLIBC_PRIVATE is a family by itself.
struct Release {
  std::string_view family;
  std::string_view number;
  std::vector<uint64_t> rank;  // A later release has a greater one.
};

Release release_of(std::string_view version);

}  // namespace binsmith::elf
