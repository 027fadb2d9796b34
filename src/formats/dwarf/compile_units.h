#pragma once

#include <string>
#include <vector>

#include "elf/file.h"

namespace binsmith::dwarf {

struct CompileUnit {
  std::string name;
  std::string directory;
  std::string producer;  // The compiler, and with GCC its flags.
};

// From the first entry of each DWARF unit. Empty without debug information. Throws a FormatError if it is damaged.
std::vector<CompileUnit> read_compile_units(const elf::File& file);

}  // namespace binsmith::dwarf
