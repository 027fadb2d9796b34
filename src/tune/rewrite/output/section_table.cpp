// The new file's tables of symbols and of sections.
#include <algorithm>
#include <numeric>

#include "base/writer.h"
#include "elf/address_map.h"
#include "rewrite/output/elf_writer.h"

namespace binsmith::rewrite {

// Local symbols must come first, and putting ours there would renumber those that relocations name.
void ElfWriter::add_function_symbol(std::string_view name, Address address, uint64_t size) {
  new_symbols_.push_back(
      {static_cast<uint32_t>(new_names_.size()), ELF64_ST_INFO(STB_WEAK, STT_FUNC), STV_HIDDEN, 0, address, size});
  new_names_.append(name).push_back('\0');
}

void ElfWriter::append_new_symbols(std::string& symbols, std::string& names) const {
  const auto code =
      static_cast<uint16_t>(std::ranges::find(sections_, elf::new_code_section, &Section::name) - sections_.begin());
  for (Elf64_Sym symbol : new_symbols_) {
    symbol.st_name += static_cast<uint32_t>(names.size());
    symbol.st_shndx = code;
    append_raw(symbols, symbol);
  }
  names += new_names_;
}

// perf reads only one table, so that of a stripped file starts with the dynamic symbols.
void ElfWriter::finish_symbols() {
  const elf::Section* own = file_.find(SHT_SYMTAB);
  const elf::Section* old = own != nullptr ? own : file_.find(SHT_DYNSYM);
  std::string& symbols = storage_.emplace_back(
      old != nullptr ? old->bytes.substr(0, old->bytes.size() / sizeof(Elf64_Sym) * sizeof(Elf64_Sym)) : "");
  std::string& names = storage_.emplace_back(old != nullptr ? file_.section(old->link).bytes : "");
  symbols.resize(std::max(symbols.size(), sizeof(Elf64_Sym)));
  names.resize(std::max<size_t>(names.size(), 1));
  for (size_t offset = 0; offset < symbols.size(); offset += sizeof(Elf64_Sym)) {
    auto symbol = load_raw<Elf64_Sym>(&symbols[offset]);
    const bool has_section = symbol.st_shndx != SHN_UNDEF && symbol.st_shndx < file_.sections().size();
    if (has_section)
      symbol.st_value += sections_[symbol.st_shndx].header.sh_addr - file_.section(symbol.st_shndx).address;
    store_raw(&symbols[offset], symbol);
  }
  append_new_symbols(symbols, names);

  // Some linkers keep the names of sections and symbols in one table.
  const bool has_own_names =
      own != nullptr && own->link != file_.section_names()->index && !file_.section(own->link).is_loaded();
  if (!has_own_names) sections_.push_back({{.sh_type = SHT_STRTAB, .sh_addralign = 1}, ".strtab"});
  const uint32_t names_index = has_own_names ? own->link : static_cast<uint32_t>(sections_.size() - 1);
  sections_[names_index].bytes = names;
  if (own == nullptr)
    sections_.push_back(
        {{0, SHT_SYMTAB, 0, 0, 0, 0, 0, old != nullptr ? old->info : 1, 8, sizeof(Elf64_Sym)}, ".symtab"});
  Section& table = own != nullptr ? sections_[own->index] : sections_.back();
  table.bytes = symbols;
  table.header.sh_link = names_index;
  // GNU ld links a static program's relocations, which name no symbol, to this table, and llvm-strip rejects that.
  for (Section& section : sections_) {
    Elf64_Shdr& header = section.header;
    if (own != nullptr && is_loaded(header) && header.sh_type == SHT_RELA && header.sh_link == own->index)
      header.sh_link = 0;
  }
}

// Linkers list sections in the order of their addresses, and patchelf counts on that: it makes room for a longer run
// path by walking the table from its start. So the sections that we moved or added must be sorted in, and all that
// refers to a section by its number must follow.
void ElfWriter::put_sections_in_order() {
  std::vector<uint32_t> order(sections_.size() - 1);
  std::iota(order.begin(), order.end(), 1);
  std::erase_if(order, [&](uint32_t index) {
    const Elf64_Shdr& header = sections_[index].header;
    const bool is_orphan = header.sh_type == SHT_RELA && !is_loaded(header) && header.sh_info < sections_.size() &&
                           sections_[header.sh_info].is_removed;
    return sections_[index].is_removed || is_orphan;
  });
  std::vector<Address> place(sections_.size());
  for (size_t index = 1; index < sections_.size(); ++index) {
    // Zeroed thread-local data has no address of its own.
    const Elf64_Shdr& header = sections_[index].header;
    const bool is_template = header.sh_type == SHT_NOBITS && (header.sh_flags & SHF_TLS) != 0;
    place[index] = !is_loaded(header) ? UINT64_MAX : is_template ? place[index - 1] : header.sh_addr;
  }
  std::ranges::stable_sort(order, {}, [&](uint32_t index) { return place[index]; });

  std::vector<uint32_t> numbers(sections_.size());
  std::vector<Section> sorted(1);
  for (const uint32_t index : order) {
    numbers[index] = static_cast<uint32_t>(sorted.size());
    sorted.push_back(std::move(sections_[index]));
  }
  const auto renumbered = [&](uint32_t index) { return index < numbers.size() ? numbers[index] : index; };
  for (Section& section : sorted) {
    Elf64_Shdr& header = section.header;
    header.sh_link = renumbered(header.sh_link);
    if (header.sh_type == SHT_RELA || header.sh_type == SHT_REL || (header.sh_flags & SHF_INFO_LINK) != 0)
      header.sh_info = renumbered(header.sh_info);
    if (header.sh_type != SHT_SYMTAB && header.sh_type != SHT_DYNSYM) continue;
    if (!is_loaded(header)) section.bytes = storage_.emplace_back(section.bytes);
    const std::span<char> table =
        is_loaded(header) ? std::span(at(header.sh_addr, header.sh_size), header.sh_size) : storage_.back();
    for (size_t offset = 0; offset + sizeof(Elf64_Sym) <= table.size(); offset += sizeof(Elf64_Sym)) {
      auto symbol = load_raw<Elf64_Sym>(&table[offset]);
      const uint32_t number = renumbered(symbol.st_shndx);
      symbol.st_shndx = number == 0 && symbol.st_shndx != SHN_UNDEF ? uint16_t{SHN_ABS} : static_cast<uint16_t>(number);
      store_raw(&table[offset], symbol);
    }
  }
  names_index_ = numbers[file_.section_names()->index];
  sections_ = std::move(sorted);
}

}  // namespace binsmith::rewrite
