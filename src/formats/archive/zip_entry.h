// One entry of a zip archive. The format says most things twice, in a local header before the data and again in the
// central directory, and unpackers differ in which they believe. We believe the directory and show any disagreement.
#pragma once

#include <optional>

#include "archive/container.h"
#include "base/reader.h"

namespace binsmith::archive {

inline constexpr Bytes zip_local_magic = "PK\3\4";
inline constexpr Bytes zip_central_magic = "PK\1\2";

enum ZipMethod : uint8_t { zip_stored = 0, zip_deflate = 8, zip_bzip2 = 12, zip_lzma = 14, zip_zstd = 93, zip_xz = 95 };

std::string zip_method_name(uint16_t method);

struct ZipHeader {
  uint16_t version_needed = 0;
  uint16_t flags = 0;
  uint16_t method = 0;
  uint32_t dos_time = 0;
  uint32_t crc = 0;
  uint64_t packed_size = 0;
  uint64_t size = 0;
  std::string_view name;
  Bytes extra;
  bool is_zip64 = false;

  bool is_encrypted() const { return (flags & 1) != 0; }
  bool has_descriptor() const { return (flags & 8) != 0; }
};

struct ZipCentralHeader : ZipHeader {
  uint16_t version_made_by = 0;
  uint16_t disk = 0;
  uint16_t internal_attributes = 0;
  uint32_t external_attributes = 0;
  uint64_t local_offset = 0;
  Bytes comment;

  // Zero if the maker recorded none.
  uint32_t unix_mode() const { return external_attributes >> 16; }
  MemberType type() const;
};

ZipHeader read_zip_local_header(Reader& in);
ZipCentralHeader read_zip_central_header(Reader& in);

// The length of the descriptor at the front of `bytes`, if one is there that agrees with `header`.
std::optional<size_t> zip_descriptor_size(Bytes bytes, const ZipHeader& header);

// `central` is null for an entry that was recovered from its local header alone.
Fields zip_fields(const ZipHeader& local, const ZipCentralHeader* central);

// Unpacks the data, and checks its size and CRC.
Blob zip_content(const ZipHeader& header, const Blob& packed, Budget& budget);

}  // namespace binsmith::archive
