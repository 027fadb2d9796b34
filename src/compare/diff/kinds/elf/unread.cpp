#include "diff/kinds/elf/unread.h"

#include <set>

#include "diff/kinds/elf/program_pair.h"
#include "diff/kinds/elf/sections.h"
#include "elf/relocations.h"
#include "elf/tables.h"
#include "isa/machine.h"

namespace binsmith::diff {
namespace {

using elf::File;
using elf::Section;

// LLVM's lists of the symbols whose address matters, and of calls to lay out together.
bool only_lists_symbols(const Section& section) { return section.type == 0x6fff4c03 || section.type == 0x6fff4c09; }

bool is_read_by_model(const File& file, const Section& section, std::set<uint32_t>& patched) {
  const bool is_object = file.header().type == ET_REL;
  if (section.type == SHT_RELA) {
    // The model takes one table of relocations for each section of an object.
    const bool is_applied =
        is_object ? section.info < file.sections().size() && file.section(section.info).is_loaded() &&
                        !is_linker_table(file.section(section.info)) && patched.insert(section.info).second
                  : section.is_loaded();
    const isa::Machine* machine = isa::machine_numbered(file.header().machine);
    return is_applied && std::ranges::all_of(elf::read_relocations(file, section), [&](const elf::Relocation& entry) {
             return machine != nullptr && machine->relocations.is_known(entry.type);
           });
  }
  if (section.type == SHT_GROUP || section.type == SHT_SYMTAB || is_linker_table(section)) return true;
  const uint32_t linked = section.link < file.sections().size() ? file.section(section.link).type : SHT_NULL;
  if (linked == SHT_SYMTAB || linked == SHT_DYNSYM) return false;
  constexpr auto plain = std::to_array<uint32_t>(
      {SHT_PROGBITS, SHT_NOBITS, SHT_INIT_ARRAY, SHT_FINI_ARRAY, SHT_PREINIT_ARRAY, SHT_X86_64_UNWIND});
  return !section.is_loaded() || std::ranges::find(plain, section.type) != plain.end();
}

bool has_same_symbols(Both<const File*> files, uint32_t type, bool by_name_alone) {
  const auto tables = for_both([&](Side side) {
    const Section* table = files[side]->find(type);
    return table != nullptr ? elf::read_symbols(*files[side], *table) : std::vector<elf::Symbol>();
  });
  const auto essence = [&](const elf::Symbol& symbol) {
    return std::tuple(symbol.type == STT_FILE ? "" : symbol.name, symbol.type, symbol.binding,
                      by_name_alone ? 0 : symbol.section, by_name_alone ? 0 : symbol.value);
  };
  return std::ranges::equal(tables.a, tables.b, {}, essence, essence);
}

}  // namespace

void check_unread_sections(Both<const File*> files, bool has_moved, Difference& out) {
  std::set<uint32_t> patched;
  std::set<std::pair<uint32_t, bool>> checked;
  for (const Section& section : files.a->sections()) {
    if (section.size == 0 || is_debug_section(*files.a, section) || is_read_by_model(*files.a, section, patched))
      continue;
    const bool is_list = only_lists_symbols(section);
    const uint32_t table = section.is_loaded() && files.a->header().type != ET_REL ? SHT_DYNSYM : SHT_SYMTAB;
    if (!checked.emplace(table, is_list).second) continue;
    const bool has_other_symbols = !has_same_symbols(files, table, is_list);
    if (!has_other_symbols && (is_list || !has_moved)) continue;
    part_of(out, section.name)
        .add_consequence(Cause::layout, fmt::format("this kind of section is not read, and {}",
                                                    has_other_symbols ? "the symbols that it refers to by number differ"
                                                                      : "what it may refer to has moved"));
  }
}

}  // namespace binsmith::diff
