// Tells debuggers and tracers of the new code. Without that, a breakpoint or a probe waits in code that no longer runs.
#pragma once

#include "rewrite/output/linker.h"

namespace binsmith::rewrite {

// Whether the file has DWARF or probes, for which the copies must keep their spans.
bool describes_its_code(const elf::File& file);

// Returns warnings of what had to be dropped.
std::vector<std::string> describe_new_code(const Original& original, std::span<const Copy> copies, Linker& linker);

}  // namespace binsmith::rewrite
