// The unit that describes the copies of one old unit's code.
#pragma once

#include "rewrite/debug/moves.h"
#include "rewrite/debug/unit_writer.h"

namespace binsmith::rewrite {

struct Twin {
  std::vector<NewEntry> entries;  // None if nothing of the unit moved.
  std::string lines;

  // What must change in the old unit, so that no breakpoint lands in a patch.
  std::string old_lines;  // Its own table, if that must be replaced.
  Bytes old_program;
  std::vector<dwarf::Entry> hidden_calls;
};

struct TwinSources {
  const Original& original;
  const Moves& moves;
  std::vector<dwarf::Range> code;
  Blob loc;
  Blob loclists;
};

// Where a debugger may put a breakpoint for an inlined call that has these ranges.
std::vector<Address> starts_of(const dwarf::Entry& call, std::span<const dwarf::Range> ranges);

// Throws a FormatError for damage.
Twin twin_of(const dwarf::Unit& unit, const TwinSources& sources);

}  // namespace binsmith::rewrite
