#include "base/unpack.h"

#include <lz4.h>
#include <zstd.h>

#include "base/inflater.h"

namespace binsmith {
namespace {

using UnpackedSize = std::optional<size_t>;

UnpackedSize unpack_zlib(Bytes packed, std::span<char> out, bool must_end) {
  size_t used = 0;
  size_t made = 0;
  const auto result =
      libdeflate_zlib_decompress_ex(inflater(), packed.data(), packed.size(), out.data(), out.size(), &used, &made);
  return result == LIBDEFLATE_SUCCESS && (!must_end || used == packed.size()) ? UnpackedSize(made) : std::nullopt;
}

UnpackedSize unpack_zstd(Bytes packed, std::span<char> out, bool is_one_frame) {
  thread_local const std::unique_ptr<ZSTD_DCtx, decltype(&ZSTD_freeDCtx)> context(ZSTD_createDCtx(), ZSTD_freeDCtx);
  if (!context) throw std::bad_alloc();
  if (is_one_frame && ZSTD_findFrameCompressedSize(packed.data(), packed.size()) != packed.size()) return std::nullopt;
  const size_t made = ZSTD_decompressDCtx(context.get(), out.data(), out.size(), packed.data(), packed.size());
  return ZSTD_isError(made) != 0 ? std::nullopt : UnpackedSize(made);
}

UnpackedSize unpack_lz4(Bytes packed, std::span<char> out) {
  if (packed.size() > LZ4_MAX_INPUT_SIZE || out.size() > LZ4_MAX_INPUT_SIZE) return std::nullopt;
  const int made =
      LZ4_decompress_safe(packed.data(), out.data(), static_cast<int>(packed.size()), static_cast<int>(out.size()));
  return made < 0 ? std::nullopt : UnpackedSize(made);
}

}  // namespace

std::optional<size_t> unpack_into(Packed method, Bytes packed, std::span<char> out) {
  switch (method) {
    case Packed::zlib:
    case Packed::zlib_stream: return unpack_zlib(packed, out, method == Packed::zlib_stream);
    case Packed::lz4_block: return unpack_lz4(packed, out);
    default: return unpack_zstd(packed, out, method == Packed::zstd_frame);
  }
}

std::optional<Blob> unpack_whole(Packed method, Bytes packed, uint64_t size) {
  if (size > 64 * MiB && size / 2000 > packed.size()) return std::nullopt;

  // Not cleared, so a size that lies costs no resident memory.
  const std::shared_ptr<void> memory(std::malloc(size + 1), std::free);
  if (!memory) return std::nullopt;
  const std::span out(static_cast<char*>(memory.get()), size);
  if (unpack_into(method, packed, out) != size) return std::nullopt;
  return Blob(memory, Bytes(out.data(), size));
}

}  // namespace binsmith
