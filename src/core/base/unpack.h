// For formats that compress a part of themselves in one piece, and record its size.
#pragma once

#include <optional>
#include <span>

#include "base/bytes.h"

namespace binsmith {

enum class Packed : uint8_t {
  zlib,
  zlib_stream,  // With nothing after it.
  zstd,         // Any number of frames, with whatever may be skipped between them.
  zstd_frame,   // Exactly one, so that no byte goes unread.
  lz4_block,
};

// How much of `out` it fills. Empty if it is corrupt, or does not fit.
std::optional<size_t> unpack_into(Packed method, Bytes packed, std::span<char> out);

// Empty unless it unpacks to exactly `size` bytes. A size past 64 MiB and 2,000 times that of `packed` is taken for a
// lie, and nothing is unpacked.
std::optional<Blob> unpack_whole(Packed method, Bytes packed, uint64_t size);

}  // namespace binsmith
