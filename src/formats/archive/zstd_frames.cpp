#include "archive/zstd_frames.h"

#include <algorithm>

#include "base/digest.h"
#include "base/reader.h"

namespace binsmith::archive {
namespace {

constexpr size_t skippable_header_size = 8;
constexpr size_t seek_footer_size = 9;

}  // namespace

uint64_t zstd_window_size(Bytes bytes) {
  constexpr unsigned single_segment = 0x20;
  Reader in(bytes, "zstd frame header");
  const unsigned descriptor = in.seek(4).u8();
  if ((descriptor & single_segment) == 0) {
    const unsigned window = in.u8();
    const uint64_t base = uint64_t{1} << (10 + (window >> 3));
    return base + base / 8 * (window & 7);
  }
  // The window is then all of the content, whose size follows the dictionary's id.
  in.take((1U << (descriptor & 3)) / 2);
  const unsigned width = descriptor >> 6;
  return width == 0 ? in.u8() : width == 1 ? in.u16() + 256U : in.word(width == 3);
}

bool is_seek_table(Bytes frame) {
  return frame.size() >= skippable_header_size + seek_footer_size && frame.starts_with("\x5e\x2a\x4d\x18") &&
         frame.ends_with("\xb1\xea\x92\x8f");
}

bool seek_table_holds(Bytes frame, std::span<const FrameEnd> ends, Bytes content) {
  constexpr unsigned checksum_flag = 0x80;
  Reader footer(frame.substr(frame.size() - seek_footer_size), "zstd seek table");
  const uint64_t count = footer.u32();
  const unsigned descriptor = footer.u8();
  const bool has_checksums = descriptor == checksum_flag;
  Reader in(frame.substr(skippable_header_size, frame.size() - skippable_header_size - seek_footer_size),
            "zstd seek table");
  if ((descriptor & ~checksum_flag) != 0 || in.remaining() != count * (has_checksums ? 12 : 8)) return false;

  FrameEnd end;
  while (!in.at_end()) {
    const uint64_t start = end.unpacked;
    end.packed += in.u32();
    end.unpacked += in.u32();
    if (!std::ranges::binary_search(ends, end)) return false;
    if (!has_checksums) continue;
    StreamHash xxh64;
    xxh64.add(content.substr(start, end.unpacked - start));
    if (in.u32() != static_cast<uint32_t>(xxh64.value()) && end.unpacked > start) return false;
  }
  return !ends.empty() && end == ends.back();
}

}  // namespace binsmith::archive
