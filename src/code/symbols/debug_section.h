#pragma once

#include "elf/file.h"

namespace binsmith::symbols {

// The sections of an object file all start at zero. In its debug information, we put each at an address of its own.
inline uint64_t object_address(uint32_t section, uint64_t offset) { return (uint64_t{section} << 32) + offset; }

// The content of ".debug_" + `kind`, decompressed and relocated. Empty if there is none, or if it needs relocations
// that we do not know. Throws a FormatError if it is damaged.
Blob read_debug_section(const elf::File& file, std::string_view kind);

}  // namespace binsmith::symbols
