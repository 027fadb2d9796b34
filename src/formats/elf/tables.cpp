#include "elf/tables.h"

#include "elf/names.h"

namespace binsmith::elf {

std::vector<Note> read_notes(const File& file, const Section& section) {
  const size_t alignment = section.alignment == 8 ? 8 : 4;
  std::vector<Note> notes;
  for (Reader in = file.reader(section.bytes, "ELF note"); !in.at_end();) {
    const uint32_t owner_size = in.u32();
    const uint32_t payload_size = in.u32();
    const uint32_t type = in.u32();
    const Bytes owner = in.take(owner_size, "its owner");
    in.align(alignment);
    const Bytes payload = in.take(payload_size, "its payload");
    in.align(alignment);
    notes.push_back({until_nul(owner), type, payload});
  }
  return notes;
}

std::vector<DynamicEntry> read_dynamic(const File& file, const Section& section) {
  std::vector<DynamicEntry> entries;
  for (Reader in = file.reader(section.bytes, "ELF dynamic section"); !in.at_end();) {
    DynamicEntry entry{.tag = in.word(file.is_64_bit()), .value = in.word(file.is_64_bit())};
    if (entry.tag == DT_NULL) break;
    if (dynamic_value_kind(entry.tag) == DynamicValue::string)
      entry.text = file.string_at(file.section(section.link), entry.value);
    entries.push_back(entry);
  }
  return entries;
}

std::vector<Symbol> read_symbols(const File& file, const Section& table) {
  const Section& names = file.section(table.link);
  const Section* indexes = table.type == SHT_SYMTAB ? file.find(SHT_SYMTAB_SHNDX) : nullptr;
  const bool wide = file.is_64_bit();
  std::vector<Symbol> symbols;
  symbols.reserve(table.bytes.size() / (wide ? sizeof(Elf64_Sym) : sizeof(Elf32_Sym)));
  for (Reader in = file.reader(table.bytes, "ELF symbol table"); !in.at_end();) {
    Symbol symbol{.name = file.string_at(names, in.u32())};
    const auto read_place = [&] {
      symbol.value = in.word(wide);
      symbol.size = in.word(wide);
    };
    if (!wide) read_place();
    const uint8_t info = in.u8();
    symbol.type = ELF64_ST_TYPE(info);
    symbol.binding = ELF64_ST_BIND(info);
    symbol.other = in.u8();
    symbol.section = in.u16();
    if (wide) read_place();
    if (symbol.section == SHN_XINDEX && indexes != nullptr) {
      symbol.section = file.reader(indexes->bytes, "ELF section indexes").seek(symbols.size() * 4).u32();
    }
    symbols.push_back(symbol);
  }
  return symbols;
}

}  // namespace binsmith::elf
