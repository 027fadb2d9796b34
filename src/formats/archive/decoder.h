// The decompression libraries behind one interface. They are called directly, and not through libarchive, because we
// must know where a stream ends: bytes after it could be anything.
#pragma once

#include "base/blob_builder.h"
#include "base/budget.h"

namespace binsmith::archive {

enum class Codec : uint8_t { deflate, bzip2, xz, lzma, lzip, zstd, lz4 };

// Unpacks the one stream or frame at the front of `packed`, and returns how many bytes it took. `expected_size` is a
// hint that may be wrong. After a FormatError, `out` holds what came before the damage.
size_t decode(Codec codec, Bytes packed, std::optional<uint64_t> expected_size, BlobBuilder& out, Budget& budget);

uint32_t crc32_of(Bytes bytes);

}  // namespace binsmith::archive
