#pragma once

#include <map>
#include <optional>
#include <string>

#include "dwarf/line_table.h"
#include "dwarf/ranges.h"

namespace binsmith::dwarf {

struct SourceLine {
  std::string path;
  uint32_t line = 0;

  bool operator==(const SourceLine&) const = default;
};

// The lines of a few addresses: a unit's table is read only when it is first needed. For one thread at a time.
class LineFinder {
 public:
  // `file` must outlive it. Both functions throw a FormatError for damage.
  explicit LineFinder(const elf::File& file);

  // For inlined code, the line in the function that was inlined. In an object file, ask for an object_address().
  std::optional<SourceLine> line_at(uint64_t address);

 private:
  struct UnitRange : Range {
    const Unit* unit = nullptr;
  };

  struct UnitLines {
    LineTable table;
    std::vector<Sequence> sequences;
  };

  bool is_real(Range range) const;
  const UnitLines& lines_of(const Unit& unit);

  DebugInfo info_;
  std::optional<std::vector<Range>> code_;  // Only a linker discards any.
  std::vector<UnitRange> ranges_;           // By start, and none within another.
  std::map<const Unit*, UnitLines> lines_;
};

}  // namespace binsmith::dwarf
