// What zstd's frames say beyond their content. Layouts are those of RFC 8878 and of zstd's seekable format.
#pragma once

#include <span>

#include "base/bytes.h"

namespace binsmith::archive {

// The memory that a reader must set aside for the frame at the front of `bytes`.
uint64_t zstd_window_size(Bytes bytes);

// Where a frame ends, in the compressed file and in its content.
struct FrameEnd {
  uint64_t packed = 0;
  uint64_t unpacked = 0;

  auto operator<=>(const FrameEnd&) const = default;
};

// A seekable file ends with a skippable frame that lists the sizes of the frames before it.
bool is_seek_table(Bytes frame);

// Whether it is right about the frames that have these ends, the first of which starts the file.
bool seek_table_holds(Bytes frame, std::span<const FrameEnd> ends, Bytes content);

}  // namespace binsmith::archive
