// A separate debug file for the new file, as `objcopy --only-keep-debug` would make it: every loaded section has its
// header, but only notes have their bytes.
#include <algorithm>

#include "base/writer.h"
#include "rewrite/output/elf_writer.h"
#include "symbols/debug_file.h"

namespace binsmith::rewrite {

std::string ElfWriter::companion_of(const elf::File& old, const SectionChanges& changes) const {
  Elf64_Ehdr header = header_;
  header.e_phoff = sizeof header;
  header.e_phnum = static_cast<uint16_t>(segments_.size());
  std::string bytes(sizeof header, '\0');
  for (Elf64_Phdr segment : segments_) {
    segment.p_offset %= std::max<uint64_t>(segment.p_align, 1);
    segment.p_filesz = 0;
    append_raw(bytes, segment);
  }

  // The loaded ones come first, so they keep their numbers.
  std::vector<Section> sections(1);
  for (Section section : sections_) {
    if (!is_loaded(section.header)) continue;
    const bool is_note = section.header.sh_type == SHT_NOTE;
    bytes.resize(aligned_up(bytes.size(), 8));
    const uint64_t offset = std::exchange(section.header.sh_offset, bytes.size());
    if (is_note) bytes.append(image_, offset, section.header.sh_size);
    section.header.sh_type = is_note ? SHT_NOTE : SHT_NOBITS;
    section.header.sh_link = section.header.sh_info = 0;
    section.header.sh_flags &= ~uint64_t{SHF_INFO_LINK | SHF_LINK_ORDER};
    sections.push_back(std::move(section));
  }
  const auto number_of = [&](std::string_view name) {
    const auto found = std::ranges::find(sections, name, &Section::name);
    return static_cast<uint16_t>(found != sections.end() ? found - sections.begin() : SHN_ABS);
  };
  std::vector<uint16_t> numbers;
  for (const elf::Section& section : old.sections()) numbers.push_back(number_of(section.name));

  for (const elf::Section& section : old.sections()) {
    if (!section.is_loaded() && section.type == SHT_PROGBITS && !changes.contains(std::string(section.name)))
      sections.push_back({{0, SHT_PROGBITS, section.flags, 0, 0, 0, 0, 0, section.alignment, section.entry_size},
                          std::string(section.name),
                          section.bytes});
  }
  for (const auto& [name, content] : changes) {
    if (!content.empty()) sections.push_back({{.sh_type = SHT_PROGBITS, .sh_addralign = 1}, name, content});
  }

  const elf::Section* table = old.find(SHT_SYMTAB);
  std::string symbols(table != nullptr ? table->bytes : ""),
      names(table != nullptr ? old.section(table->link).bytes : "");
  symbols.resize(std::max<size_t>(symbols.size() / sizeof(Elf64_Sym), 1) * sizeof(Elf64_Sym));
  names.resize(std::max<size_t>(names.size(), 1));
  for (size_t offset = 0; offset < symbols.size(); offset += sizeof(Elf64_Sym)) {
    auto symbol = load_raw<Elf64_Sym>(&symbols[offset]);
    if (symbol.st_shndx < numbers.size()) symbol.st_shndx = numbers[symbol.st_shndx];
    store_raw(&symbols[offset], symbol);
  }
  append_new_symbols(symbols, names);
  const auto names_index = static_cast<uint32_t>(sections.size() + 1);
  sections.push_back(
      {{0, SHT_SYMTAB, 0, 0, 0, 0, names_index, table != nullptr ? table->info : 1, 8, sizeof(Elf64_Sym)},
       ".symtab",
       symbols});
  sections.push_back({{.sh_type = SHT_STRTAB, .sh_addralign = 1}, ".strtab", names});
  sections.push_back({{.sh_type = SHT_STRTAB, .sh_addralign = 1}, ".shstrtab"});

  std::string section_names;
  const std::string section_table = lay_out(sections, sections.size() - 1, section_names, bytes.size(), header);
  bytes.reserve(header.e_shoff + section_table.size());
  for (const Section& section : std::span(sections).subspan(1)) {
    if (is_loaded(section.header)) continue;
    bytes.resize(section.header.sh_offset);
    bytes += section.bytes;
  }
  bytes.resize(header.e_shoff);
  store_raw(bytes.data(), header);
  return std::move(bytes += section_table);
}

std::string ElfWriter::write_with_companion(OutputFile& out, const elf::File& old, const SectionChanges& changes,
                                            std::string_view link) {
  finish_move();
  if (file_.find(SHT_SYMTAB) != nullptr) finish_symbols();
  put_sections_in_order();
  std::string companion = companion_of(old, changes);
  set_unloaded_section(".gnu_debuglink", symbols::debug_link_to(link, companion));
  std::ranges::find(sections_, ".gnu_debuglink", &Section::name)->header.sh_addralign = 4;
  write_finished(out);
  return companion;
}

}  // namespace binsmith::rewrite
