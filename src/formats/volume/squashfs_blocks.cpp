#include "volume/squashfs_blocks.h"

#include <lzma.h>

#include <array>
#include <optional>

#include "base/error.h"
#include "base/unpack.h"

namespace binsmith::volume {
namespace {

using Unpacked = std::optional<size_t>;

Unpacked unpack_lzma(bool is_xz, Bytes packed, std::span<char> out) {
  // Setting a stream up again keeps its dictionary's memory.
  thread_local struct Stream : lzma_stream {
    ~Stream() { lzma_end(this); }
  } stream{};
  constexpr uint64_t most_memory = 128 * MiB;
  if ((is_xz ? lzma_stream_decoder(&stream, most_memory, 0) : lzma_alone_decoder(&stream, most_memory)) != LZMA_OK)
    throw std::bad_alloc();
  stream.next_in = unsigned_data(packed);
  stream.avail_in = packed.size();
  stream.next_out = reinterpret_cast<uint8_t*>(out.data());
  stream.avail_out = out.size();
  const bool is_whole = lzma_code(&stream, LZMA_FINISH) == LZMA_STREAM_END && stream.avail_in == 0;
  return is_whole ? Unpacked(out.size() - stream.avail_out) : std::nullopt;
}

// Snaps use LZO, whose library is under the GPL. The format is that of the kernel's "LZO stream format": each step
// copies earlier output and then up to three literals, and what a small opcode means depends on the literals before it.
Unpacked unpack_lzo(Bytes packed, std::span<char> out) {
  Reader in(packed, "LZO block");
  size_t made = 0;
  size_t literals = 0;
  const auto copy_literals = [&](size_t count) {
    if (count > out.size() - made) in.fail("it is too long");
    made += in.take(count).copy(out.data() + made, count);
    literals = count;
  };
  const auto length_in = [&](unsigned opcode, unsigned mask) {
    size_t length = opcode & mask;
    if (length != 0) return length;
    uint8_t byte = 0;
    for (length = mask; (byte = in.u8()) == 0;) length += 255;
    return length + byte;
  };
  if (!packed.empty() && static_cast<uint8_t>(packed[0]) > 17) copy_literals(in.u8() - 17U);
  while (true) {
    const unsigned opcode = in.u8();
    size_t length = 0;
    size_t distance = 0;
    unsigned low_bits = opcode;
    if (opcode >= 64) {
      length = (opcode >> 5U) + 1;
      distance = in.u8() * 8U + (opcode >> 2U & 7U) + 1;
    } else if (opcode >= 16) {
      length = length_in(opcode, opcode >= 32 ? 31 : 7) + 2;
      low_bits = in.u16();
      distance = (low_bits >> 2U) + (opcode >= 32 ? 1 : 16384 + (opcode & 8U) * 2048);
      if (opcode < 32 && distance == 16384) return in.at_end() ? Unpacked(made) : std::nullopt;
    } else if (literals == 0) {
      copy_literals(length_in(opcode, 15) + 3);
      continue;
    } else {
      length = literals < 4 ? 2 : 3;
      distance = in.u8() * 4U + (opcode >> 2U) + (literals < 4 ? 1 : 2049);
    }
    if (distance > made || length > out.size() - made) return std::nullopt;
    for (const size_t end = made + length; made < end; ++made) out[made] = out[made - distance];
    copy_literals(low_bits & 3U);
  }
}

}  // namespace

size_t unpack_block(SquashCodec codec, Bytes packed, std::span<char> out) {
  const Unpacked made = codec == SquashCodec::gzip   ? unpack_into(Packed::zlib_stream, packed, out)
                        : codec == SquashCodec::zstd ? unpack_into(Packed::zstd_frame, packed, out)
                        : codec == SquashCodec::lz4  ? unpack_into(Packed::lz4_block, packed, out)
                        : codec == SquashCodec::lzo  ? unpack_lzo(packed, out)
                                                     : unpack_lzma(codec == SquashCodec::xz, packed, out);
  if (!made) throw FormatError("a compressed block of the squashfs image is corrupt");
  return *made;
}

Bytes SquashTable::add_block(SquashCodec codec, uint64_t offset, Reader in, StreamHash& hash, Budget& budget) {
  const size_t start = in.offset();
  const uint16_t header = in.u16();
  const Bytes stored = in.take(header & 0x7fffU, "a block of a table");
  const size_t before = bytes_.size();
  if ((header & 0x8000U) != 0) {
    bytes_ += stored;
  } else {
    std::array<char, 8 * KiB> block;
    bytes_.append(block.data(), unpack_block(codec, stored, block));
    hash.add(stored);
  }
  // Readers find a row of a table by counting whole blocks.
  if (before % (8 * KiB) != 0 || bytes_.size() == before || bytes_.size() - before > 8 * KiB)
    in.fail("a block of a table has the wrong size");
  budget.add_unpacked(bytes_.size() - before);
  if (bytes_.size() > GiB) throw LimitError("a table of the squashfs image unpacks to over 1 GiB");
  blocks_[offset] = {before, bytes_.size()};
  return in.since(start);
}

Reader SquashTable::from(uint64_t block, uint64_t offset) const {
  const auto found = blocks_.find(block);
  if (found == blocks_.end() || offset >= 8 * KiB) throw FormatError("a squashfs table has no block at {:#x}", block);
  return Reader(bytes_, "squashfs table").seek(found->second.first + offset);
}

bool SquashTable::lies_in(uint64_t position, uint64_t block) const {
  const auto found = blocks_.find(block);
  return found != blocks_.end() && position >= found->second.first && position < found->second.second;
}

}  // namespace binsmith::volume
