#include "archive/decoder.h"

#define ZLIB_CONST
#include <bzlib.h>
#include <libdeflate.h>
#include <lz4frame.h>
#include <lzma.h>
#include <zlib.h>
#include <zstd.h>

#include <algorithm>
#include <new>

#include "base/error.h"
#include "base/inflater.h"

namespace binsmith::archive {
namespace {

struct Step {
  size_t consumed = 0;
  size_t produced = 0;
  bool ended = false;
  const char* error = nullptr;
};

// Calls `step` with some input and some room until the stream ends, checking the limits between steps.
template <typename Stepper>
size_t drive(const char* codec, Bytes packed, BlobBuilder& out, Budget& budget, Stepper step) {
  constexpr size_t most_per_step = 16 * MiB;
  for (size_t consumed = 0;;) {
    const std::span<char> room = out.room();
    const Step result = step(packed.substr(consumed, most_per_step), room.first(std::min(room.size(), most_per_step)));
    consumed += result.consumed;
    out.commit(result.produced);
    budget.add_unpacked(result.produced);
    budget.check_stream(packed.size(), out.size());
    if (result.error != nullptr) throw FormatError("{} stream at offset {:#x}: {}", codec, consumed, result.error);
    if (result.ended) return consumed;
    if (result.consumed == 0 && result.produced == 0) throw FormatError("truncated: the {} stream ends early", codec);
  }
}

template <typename T, typename Free>
std::unique_ptr<T, Free> owned(T* pointer, Free free) {
  if (pointer == nullptr) throw std::bad_alloc();
  return {pointer, free};
}

// libdeflate takes half of zlib's time, but needs room for everything at once and gives nothing from a damaged stream.
std::optional<size_t> inflate_at_once(Bytes packed, uint64_t size, BlobBuilder& out, Budget& budget) {
  constexpr uint64_t best_ratio = 1032;
  if (size == 0 || size / best_ratio > packed.size() || !out.fits_in_memory(size)) return std::nullopt;
  budget.check_stream(packed.size(), size);
  const std::span<char> room = out.room(size);
  size_t consumed = 0;
  size_t produced = 0;
  if (libdeflate_deflate_decompress_ex(inflater(), packed.data(), packed.size(), room.data(), room.size(), &consumed,
                                       &produced) != LIBDEFLATE_SUCCESS) {
    return std::nullopt;
  }
  out.commit(produced);
  budget.add_unpacked(produced);
  return consumed;
}

size_t inflate_in_steps(Bytes packed, BlobBuilder& out, Budget& budget) {
  z_stream stream{};
  const auto guard = owned(inflateInit2(&stream, -MAX_WBITS) == Z_OK ? &stream : nullptr, inflateEnd);
  return drive("deflate", packed, out, budget, [&](Bytes in, std::span<char> room) {
    stream.next_in = unsigned_data(in);
    stream.avail_in = static_cast<uInt>(in.size());
    stream.next_out = reinterpret_cast<Bytef*>(room.data());
    stream.avail_out = static_cast<uInt>(room.size());
    const int status = inflate(&stream, Z_NO_FLUSH);
    return Step{in.size() - stream.avail_in, room.size() - stream.avail_out, status == Z_STREAM_END, stream.msg};
  });
}

size_t decode_bzip2(Bytes packed, BlobBuilder& out, Budget& budget) {
  bz_stream stream{};
  const auto guard = owned(BZ2_bzDecompressInit(&stream, 0, 0) == BZ_OK ? &stream : nullptr, BZ2_bzDecompressEnd);
  return drive("bzip2", packed, out, budget, [&](Bytes in, std::span<char> room) {
    stream.next_in = const_cast<char*>(in.data());
    stream.avail_in = static_cast<unsigned>(in.size());
    stream.next_out = room.data();
    stream.avail_out = static_cast<unsigned>(room.size());
    const int status = BZ2_bzDecompress(&stream);
    return Step{in.size() - stream.avail_in, room.size() - stream.avail_out, status == BZ_STREAM_END,
                status < 0 ? "the data is corrupt" : nullptr};
  });
}

size_t decode_lzma_family(Codec codec, Bytes packed, BlobBuilder& out, Budget& budget) {
  lzma_stream stream{};
  const lzma_ret ready = codec == Codec::xz     ? lzma_stream_decoder(&stream, UINT64_MAX, 0)
                         : codec == Codec::lzip ? lzma_lzip_decoder(&stream, UINT64_MAX, 0)
                                                : lzma_alone_decoder(&stream, UINT64_MAX);
  const auto guard = owned(ready == LZMA_OK ? &stream : nullptr, lzma_end);
  const char* name = codec == Codec::xz ? "xz" : codec == Codec::lzip ? "lzip" : "lzma";
  return drive(name, packed, out, budget, [&](Bytes in, std::span<char> room) {
    stream.next_in = unsigned_data(in);
    stream.avail_in = in.size();
    stream.next_out = reinterpret_cast<uint8_t*>(room.data());
    stream.avail_out = room.size();
    const lzma_ret status = lzma_code(&stream, LZMA_RUN);
    if (status == LZMA_MEM_ERROR) throw std::bad_alloc();
    const bool is_sound = status == LZMA_OK || status == LZMA_STREAM_END || status == LZMA_BUF_ERROR;
    return Step{in.size() - stream.avail_in, room.size() - stream.avail_out, status == LZMA_STREAM_END,
                is_sound ? nullptr : "the data is corrupt"};
  });
}

// In steps, all content passes through a window of several megabytes. A frame that tells its size needs none.
std::optional<size_t> decode_zstd_at_once(ZSTD_DCtx& context, Bytes packed, BlobBuilder& out, Budget& budget) {
  constexpr uint64_t usual_best_ratio = 100;
  const uint64_t size = ZSTD_getFrameContentSize(packed.data(), packed.size());
  if (size == 0 || size / usual_best_ratio > packed.size() || !out.fits_in_memory(size)) return std::nullopt;
  const size_t consumed = ZSTD_findFrameCompressedSize(packed.data(), packed.size());
  if (ZSTD_isError(consumed) != 0) return std::nullopt;
  budget.check_stream(packed.size(), size);
  const std::span<char> room = out.room(size);
  if (ZSTD_decompressDCtx(&context, room.data(), room.size(), packed.data(), consumed) != size) return std::nullopt;
  out.commit(size);
  budget.add_unpacked(size);
  return consumed;
}

size_t decode_zstd(Bytes packed, BlobBuilder& out, Budget& budget) {
  const auto context = owned(ZSTD_createDCtx(), ZSTD_freeDCtx);
  if (const auto consumed = decode_zstd_at_once(*context, packed, out, budget)) return *consumed;
  ZSTD_DCtx_reset(context.get(), ZSTD_reset_session_only);
  constexpr int longest_window = 31;  // As `zstd --long=31` writes.
  ZSTD_DCtx_setParameter(context.get(), ZSTD_d_windowLogMax, longest_window);
  return drive("zstd", packed, out, budget, [&](Bytes in, std::span<char> room) {
    ZSTD_inBuffer from{in.data(), in.size(), 0};
    ZSTD_outBuffer to{room.data(), room.size(), 0};
    const size_t status = ZSTD_decompressStream(context.get(), &to, &from);
    return Step{from.pos, to.pos, status == 0, ZSTD_isError(status) != 0 ? ZSTD_getErrorName(status) : nullptr};
  });
}

size_t decode_lz4(Bytes packed, BlobBuilder& out, Budget& budget) {
  LZ4F_dctx* created = nullptr;
  LZ4F_createDecompressionContext(&created, LZ4F_VERSION);
  const auto context = owned(created, LZ4F_freeDecompressionContext);
  return drive("lz4", packed, out, budget, [&](Bytes in, std::span<char> room) {
    size_t consumed = in.size();
    size_t produced = room.size();
    const size_t status = LZ4F_decompress(context.get(), room.data(), &produced, unsigned_data(in), &consumed, nullptr);
    if (LZ4F_isError(status) != 0) return Step{.error = LZ4F_getErrorName(status)};
    return Step{consumed, produced, status == 0};
  });
}

}  // namespace

size_t decode(Codec codec, Bytes packed, std::optional<uint64_t> expected_size, BlobBuilder& out, Budget& budget) {
  switch (codec) {
    case Codec::deflate:
      if (const auto consumed = inflate_at_once(packed, expected_size.value_or(0), out, budget)) return *consumed;
      return inflate_in_steps(packed, out, budget);
    case Codec::bzip2: return decode_bzip2(packed, out, budget);
    case Codec::zstd: return decode_zstd(packed, out, budget);
    case Codec::lz4: return decode_lz4(packed, out, budget);
    default: return decode_lzma_family(codec, packed, out, budget);
  }
}

uint32_t crc32_of(Bytes bytes) { return libdeflate_crc32(0, bytes.data(), bytes.size()); }

}  // namespace binsmith::archive
