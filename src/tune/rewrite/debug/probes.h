// USDT probes, which gdb, perf, bpftrace and SystemTap find by a note that holds the address of a nop.
#pragma once

#include "rewrite/debug/moves.h"

namespace binsmith::rewrite {

inline constexpr std::string_view probes_section = ".note.stapsdt";

// Throws a FormatError if the notes are damaged.
void move_probes(const elf::File& file, const Moves& moves, ElfWriter& out);

}  // namespace binsmith::rewrite
