#include "dwarf/kept_code.h"

#include <algorithm>

namespace binsmith::dwarf {

// A debug file keeps the addresses of the sections whose content it lacks.
std::vector<Range> code_of(const elf::File& file) {
  std::vector<Range> code;
  for (const elf::Section& section : file.sections()) {
    if (section.is_code() && section.size > 0) code.push_back({section.address, section.address + section.size});
  }
  std::ranges::sort(code, {}, &Range::end);
  return code;
}

bool is_kept(const Range& range, std::span<const Range> code) {
  const auto section = std::ranges::upper_bound(code, range.start, {}, &Range::end);
  return range.start > 1 && range.start < range.end && section != code.end() && range.start >= section->start &&
         range.end <= section->end;
}

}  // namespace binsmith::dwarf
