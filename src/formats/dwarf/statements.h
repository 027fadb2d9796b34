// Where the statements of a file's source begin in its code.
#pragma once

#include "dwarf/line_table.h"

namespace binsmith::dwarf {

struct Statements {
  struct Start {
    uint64_t address = 0;
    uint32_t file = 0;  // An index into `files`.
    uint32_t line = 0;
    bool has_instruction = false;  // The instruction there is of this line. Otherwise its code may have vanished.

    auto operator<=>(const Start&) const = default;
  };

  std::vector<std::string> files;
  std::vector<Start> starts;  // By address.
};

// Leaves out code that the linker discarded, and code into which it folded several functions, as there is no telling
// which of them runs. Throws a FormatError for damage.
Statements read_statements(const elf::File& file);

}  // namespace binsmith::dwarf
