#include "rewrite/debug/describe.h"

#include "base/error.h"
#include "elf/address_map.h"
#include "rewrite/debug/dwarf.h"
#include "rewrite/debug/probes.h"

namespace binsmith::rewrite {
namespace {

// Empty bytes stand for a section that is to go.
SectionChanges changes_to_dwarf(const Original& original, const Moves& moves, Outcome& outcome) {
  SectionChanges changes;
  if (!symbols::has_debug_information(original.file_with_dwarf())) return changes;
  try {
    changes = updated_dwarf(original, moves);
    for (const elf::Section& section : original.file_with_dwarf().sections()) {
      if (section.name.starts_with(".zdebug_") && changes.contains(fmt::format(".{}", section.name.substr(2))))
        changes[std::string(section.name)];
    }
  } catch (const FormatError& error) {
    for (const elf::Section& section : original.file_with_dwarf().sections()) {
      if (section.name.starts_with(".debug_") || section.name.starts_with(".zdebug_"))
        changes[std::string(section.name)];
    }
    outcome.warnings.push_back(
        fmt::format("its debug information cannot be updated, and is left out: {}", error.what()));
  }
  // gdb would trust these, and miss the new units.
  for (const char* index : {".gdb_index", ".debug_names"}) changes[index];
  return changes;
}

}  // namespace

bool describes_its_code(const Original& original) {
  return symbols::has_debug_information(original.file_with_dwarf()) || original.file().find(probes_section) != nullptr;
}

void describe_and_write(const Original& original, std::span<const Copy> copies, Linker& linker,
                        std::string_view debug_link, OutputFile& out, Outcome& outcome) {
  ElfWriter& file = linker.file();
  const symbols::DebugFile* separate = original.debug_file();
  const bool has_companion = separate != nullptr && !debug_link.empty();
  SectionChanges changes;
  if (describes_its_code(original)) {
    const Moves moves(copies, linker);
    move_probes(original.file(), moves, file);
    if (separate == nullptr || has_companion) changes = changes_to_dwarf(original, moves, outcome);
  }
  if (has_companion) {
    outcome.debug_file = file.write_with_companion(out, separate->file, changes, debug_link);
    return;
  }
  file.rename_section(".gnu_debuglink", std::string(elf::old_debug_link_section));
  for (auto& [name, bytes] : changes) {
    if (bytes.empty()) {
      file.remove_unloaded_section(name);
    } else {
      file.set_unloaded_section(name, std::move(bytes));
    }
  }
  file.write(out);
}

}  // namespace binsmith::rewrite
