// The bytes of debug information. Only this file and kept_code.h know that they come from ELF.
#pragma once

#include <array>

#include "elf/file.h"

namespace binsmith::dwarf {

enum class Section : uint8_t { info, types, abbrev, str, str_offsets, line, line_str, addr, ranges, rnglists };

inline constexpr std::array section_names = {".debug_info",        ".debug_types",   ".debug_abbrev",   ".debug_str",
                                             ".debug_str_offsets", ".debug_line",    ".debug_line_str", ".debug_addr",
                                             ".debug_ranges",      ".debug_rnglists"};

struct Sections {
  std::array<Blob, section_names.size()> contents;
  std::endian order = std::endian::little;

  Reader reader(Section section) const {
    const auto index = static_cast<size_t>(section);
    return {contents[index].bytes(), section_names[index], order};
  }
};

// Each function throws a FormatError if a section is damaged. What they return may view `file`.
Sections read_sections(const elf::File& file);

// Only these, and on the caller's thread.
Sections read_sections(const elf::File& file, std::initializer_list<Section> wanted);

// The content of ".debug_" + `kind`, decompressed and relocated. Empty if there is none, or if it needs relocations
// that we do not know.
Blob read_debug_section(const elf::File& file, std::string_view kind);

// The sections of an object file all start at zero. In its debug information, we put each at an address of its own.
inline uint64_t object_address(uint32_t section, uint64_t offset) { return (uint64_t{section} << 32) + offset; }

}  // namespace binsmith::dwarf
