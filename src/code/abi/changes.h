// How the public interface of a library changed between two builds: the layouts of its types, and its signatures.
#pragma once

#include <string>
#include <vector>

#include "base/budget.h"
#include "dwarf/entries.h"
#include "elf/file.h"

namespace binsmith::abi {

struct Library {
  const elf::File* file = nullptr;  // For its exported symbols.

  // From the file itself or its separate debug file, with dwz's shared file if any. It must have been opened with the
  // constructor that takes `problems`, as the other knows no namespaces.
  const dwarf::DebugInfo* debug = nullptr;
};

struct Change {
  std::string summary;  // One line. It holds names from the input as they are.
  bool breaks_callers = false;
};

// The changes in what the functions and variables that both sides export can reach, the gravest first. What either side
// does not describe is taken to be unchanged. Throws a FormatError for damage, and a LimitError when time is up.
std::vector<Change> interface_changes(Library before, Library after, const Budget& clock);

}  // namespace binsmith::abi
