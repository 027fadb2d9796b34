#include "dwarf/compile_units.h"

#include "base/error.h"
#include "dwarf/entries.h"

namespace binsmith::dwarf {

std::vector<CompileUnit> read_compile_units(const elf::File& file) {
  const DebugInfo info(
      read_sections(file, {Section::info, Section::abbrev, Section::str, Section::str_offsets, Section::line_str}));
  std::vector<CompileUnit> units;
  for (const Unit& unit : info.units()) {
    const Entry root = unit.root();
    if (root.tag() == Tag::end_of_children) throw FormatError("the DWARF unit at {:#x} is empty", unit.start);
    if (root.tag() == Tag::partial_unit || unit.type_offset != 0) continue;
    units.push_back(
        {std::string(root.text(At::name)), std::string(root.text(At::comp_dir)), std::string(root.text(At::producer))});
  }
  return units;
}

}  // namespace binsmith::dwarf
