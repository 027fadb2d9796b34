#include "cuda/fatbin.h"

#include <span>

#include "base/error.h"
#include "base/reader.h"
#include "base/unpack.h"

namespace binsmith::cuda {
namespace {

constexpr Bytes magic = "\x50\xed\x55\xba";
constexpr Bytes version_and_size{"\1\0\x10\0", 4};
constexpr size_t least_entry_header = 64;

constexpr uint64_t lz4_flag = 0x2000;
constexpr uint64_t zstd_flag = 0x8000;
constexpr uint64_t obfuscated_flag = 0x10000;  // The payload is no stream that we can read, whatever else is set.
constexpr uint64_t specific_flag = 0x100000;
constexpr uint64_t family_flag = 0x200000;

std::string architecture_name(uint16_t kind, uint32_t number, uint64_t flags) {
  const char* prefix = kind == Entry::ptx ? "compute" : kind == Entry::lto ? "lto" : "sm";
  const char* suffix = (flags & specific_flag) != 0 ? "a" : (flags & family_flag) != 0 ? "f" : "";
  return fmt::format("{}_{}{}", prefix, number, suffix);
}

// An offset and a length in the header. They only serve to describe a change, so bad ones are not an error.
Bytes read_string(Reader& in, Bytes header) {
  const uint32_t offset = in.u32();
  return clamped(header, offset, in.u32());
}

Entry read_entry(Reader& in, size_t container) {
  Entry entry{.container = container, .offset = in.offset(), .kind = in.u16()};
  in.u16();
  const uint32_t header_size = in.u32();
  if (header_size < least_entry_header) in.fail("its header is too short");
  entry.header = in.seek(entry.offset).take(header_size, "its header");

  Reader fields = Reader(entry.header, "fat binary entry header").seek(8);
  const uint64_t stored_size = fields.u64();
  const uint32_t packed_size = fields.u32();
  const uint32_t options_place = fields.u32();
  fields.u32();  // The code's version.
  const uint32_t architecture = fields.u32();
  entry.source_name = read_string(fields, entry.header);
  const uint64_t flags = fields.u64();
  fields.u64();
  const uint64_t unpacked_size = fields.u64();
  if (options_place != 0 && options_place <= header_size - 8)
    entry.options = read_string(fields.seek(options_place), entry.header);
  entry.architecture = architecture_name(entry.kind, architecture, flags);

  const uint64_t packing = (flags & obfuscated_flag) != 0 ? 0 : flags & (lz4_flag | zstd_flag);
  if (packing == (lz4_flag | zstd_flag)) in.fail("it claims two kinds of compression");
  if (packing != 0) {
    if (packed_size > stored_size) in.fail("its compressed size exceeds its payload");
    entry.packing = packing == lz4_flag ? Packing::lz4 : Packing::zstd;
    entry.unpacked_size = unpacked_size;
  }
  entry.payload = in.take(packing != 0 ? packed_size : stored_size, "its payload");
  entry.padding = in.take(stored_size - entry.payload.size(), "its padding");
  return entry;
}

}  // namespace

std::string Entry::header_without_packing() const {
  std::string result(header);
  const auto clear = [&](size_t offset, size_t size) { result.replace(offset, size, size, '\0'); };
  clear(8, 8);
  if (packing == Packing::plain) return result;
  clear(16, 4);
  clear(56, 8);
  result[41] = static_cast<char>(result[41] & ~static_cast<int>((lz4_flag | zstd_flag) >> 8));
  return result;
}

bool is_fatbin(Bytes bytes) { return bytes.starts_with(magic) && bytes.substr(4).starts_with(version_and_size); }

bool is_fatbin_section(std::string_view name) { return name == ".nv_fatbin" || name == "__nv_relfatbin"; }

std::string_view packing_name(Packing packing) {
  return packing == Packing::lz4 ? "LZ4" : packing == Packing::zstd ? "zstd" : "uncompressed";
}

Fatbin read_fatbin(Bytes bytes, Budget& budget) {
  Fatbin fatbin;
  for (Reader in(bytes, "fat binary container"); !in.at_end();) {
    budget.check_time();
    if (!in.skip(magic)) in.fail("its magic number is wrong");
    if (!in.skip(version_and_size)) in.fail("its version is unknown");
    const uint64_t size = in.u64();
    const size_t start = in.offset();
    in.take(size, "its list of entries");
    for (Reader entries = Reader(in.since(0), "fat binary entry").seek(start); !entries.at_end();) {
      fatbin.entries.push_back(read_entry(entries, fatbin.zeros_after.size()));
      budget.check_members(fatbin.entries.size());
    }
    fatbin.zeros_after.push_back(in.take(std::min(in.rest().find_first_not_of('\0'), in.remaining())).size());
  }
  return fatbin;
}

Blob unpack(const Entry& entry, Budget& budget) {
  if (entry.packing == Packing::plain) return {nullptr, entry.payload};
  const uint64_t size = entry.unpacked_size;
  budget.check_stream(entry.payload.size(), size);
  budget.add_unpacked(size);
  std::optional<Blob> content =
      unpack_whole(entry.packing == Packing::lz4 ? Packed::lz4_block : Packed::zstd_frame, entry.payload, size);
  if (!content) {
    throw FormatError("fat binary entry at offset {:#x}: its {} data is damaged or has another size", entry.offset,
                      packing_name(entry.packing));
  }
  return std::move(*content);
}

}  // namespace binsmith::cuda
