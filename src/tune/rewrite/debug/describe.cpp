#include "rewrite/debug/describe.h"

#include "base/error.h"
#include "elf/address_map.h"
#include "rewrite/debug/dwarf.h"
#include "rewrite/debug/probes.h"
#include "symbols/debug_file.h"

namespace binsmith::rewrite {

bool describes_its_code(const elf::File& file) {
  return symbols::has_debug_information(file) || file.find(probes_section) != nullptr;
}

std::vector<std::string> describe_new_code(const Original& original, std::span<const Copy> copies, Linker& linker) {
  const elf::File& file = original.file();
  std::vector<std::string> warnings;
  linker.file().rename_section(".gnu_debuglink", std::string(elf::old_debug_link_section));
  if (!symbols::has_debug_information(file)) {
    if (const auto separate = symbols::find_debug_file(file, original.path(), {}))
      warnings.push_back(
          fmt::format("{} describes only the old code, so debuggers will not use it; for source lines, "
                      "rewrite the file before it is stripped",
                      separate->path));
  }
  if (!describes_its_code(file)) return warnings;

  const Moves moves(copies, linker);
  move_probes(file, moves, linker.file());
  try {
    if (symbols::has_debug_information(file)) update_dwarf(original, moves, linker.file());
  } catch (const FormatError& error) {
    for (const elf::Section& section : file.sections()) {
      if (section.name.starts_with(".debug_") || section.name.starts_with(".zdebug_"))
        linker.file().remove_unloaded_section(section.name);
    }
    warnings.push_back(fmt::format("its debug information cannot be updated, and is left out: {}", error.what()));
  }
  // gdb would trust these, and miss the new units.
  for (const std::string_view index : {".gdb_index", ".debug_names"}) linker.file().remove_unloaded_section(index);
  return warnings;
}

}  // namespace binsmith::rewrite
