// Whether the loader's hash tables of a 64-bit file are exactly what its symbols call for.
#pragma once

#include "elf/file.h"

namespace binsmith::elf {

bool is_sysv_hash_right(const File& file, const Section& table);
bool is_gnu_hash_right(const File& file, const Section& table);

}  // namespace binsmith::elf
