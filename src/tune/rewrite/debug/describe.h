// Tells debuggers and tracers of the new code. Without that, a breakpoint or a probe waits in code that no longer runs.
#pragma once

#include "rewrite/outcome.h"
#include "rewrite/output/linker.h"

namespace binsmith::rewrite {

// Whether it has DWARF or probes, for which the copies must keep their spans.
bool describes_its_code(const Original& original);

// Writes the new file. If the original has a separate debug file, and there is a `debug_link` to name it by, `outcome`
// gets a new one. It also gets warnings of what had to be dropped.
void describe_and_write(const Original& original, std::span<const Copy> copies, Linker& linker,
                        std::string_view debug_link, OutputFile& out, Outcome& outcome);

}  // namespace binsmith::rewrite
