// What two ELF files say about how they were built, in parts that are never loaded.
#pragma once

#include "diff/difference.h"
#include "diff/scope.h"
#include "elf/file.h"

namespace binsmith::diff {

// Compares the compilers, flags and folders that DWARF records. Returns the folders that differ, the longest first.
std::vector<Both<std::string>> compare_compile_units(const Scope& scope, Both<const elf::File*> files, Difference& out);

// Looks for temporary names, build paths and the link order among the names of the symbol tables.
void compare_symbol_names(Both<const elf::File*> files, Difference& out);

}  // namespace binsmith::diff
