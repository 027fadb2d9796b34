// What the sections of an ELF file hold. Each reader throws a FormatError if its section is damaged.
#pragma once

#include "elf/file.h"

namespace binsmith::elf {

struct Note {
  std::string_view owner;
  uint32_t type = 0;
  Bytes payload;

  bool is_build_id() const { return owner == "GNU" && type == NT_GNU_BUILD_ID; }
};

std::vector<Note> read_notes(const File& file, const Section& section);

struct DynamicEntry {
  uint64_t tag = 0;
  uint64_t value = 0;
  std::string_view text;  // For tags whose value is a string.
};

// Up to DT_NULL.
std::vector<DynamicEntry> read_dynamic(const File& file, const Section& section);

struct Symbol {
  std::string_view name;
  uint64_t value = 0;
  uint64_t size = 0;
  uint32_t section = 0;  // An index, or one of SHN_*.
  uint8_t type = 0;
  uint8_t binding = 0;
  uint8_t other = 0;

  bool is_defined() const { return section != SHN_UNDEF; }
  bool is_local() const { return binding == STB_LOCAL; }
};

// By index, so the first is the null symbol.
std::vector<Symbol> read_symbols(const File& file, const Section& table);

// The same for the first table of this type. Empty if there is none.
inline std::vector<Symbol> read_symbols(const File& file, uint32_t type) {
  return file.find(type) != nullptr ? read_symbols(file, *file.find(type)) : std::vector<Symbol>();
}

// Those of the symbol table, or in a stripped file the dynamic ones.
inline std::vector<Symbol> read_fullest_symbols(const File& file) {
  return read_symbols(file, file.find(SHT_SYMTAB) != nullptr ? SHT_SYMTAB : SHT_DYNSYM);
}

}  // namespace binsmith::elf
