// One entry of a tar archive: its 512-byte header, and the GNU and pax headers before it that override parts of it.
#pragma once

#include <optional>
#include <vector>

#include "archive/field.h"
#include "base/reader.h"

namespace binsmith::archive {

inline constexpr size_t tar_block = 512;

struct PaxRecord {
  std::string_view key;
  std::string_view value;
};

struct TarEntry {
  Bytes block;  // The main header.
  char type = 0;
  std::string_view prefix;  // Ustar's leading folders, if the name has them.
  std::string_view name;
  std::string_view link_target;
  uint64_t size = 0;  // Of the data that follows.
  bool has_pax_header = false;
  std::vector<PaxRecord> pax;
  Bytes sparse_blocks;  // Where an old GNU sparse map goes on after the header.
  Fields oddities;      // What the extra headers hold beyond the above.
};

// Octal text or, with the top bit set, GNU's big-endian two's complement. Empty if it is neither.
std::optional<uint64_t> tar_number(Bytes field);

// Whether a block's checksum is right.
bool is_tar_header(Bytes block);

// Reads the headers of the next entry, and stops at its data. A global pax header is an entry of type 'g'.
TarEntry read_tar_entry(Reader& in);

Fields tar_fields(TarEntry entry);

// What a pax keyword says, in a file of this mode. Empty for those that only carry the name, link, size or holes.
std::optional<FieldKind> pax_kind(std::string_view key, uint64_t mode);

}  // namespace binsmith::archive
