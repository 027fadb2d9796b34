#include "archive/stream.h"

#include <algorithm>
#include <array>
#include <bit>

#include "archive/decoder.h"
#include "archive/foreign.h"
#include "archive/sealed.h"
#include "archive/zstd_frames.h"
#include "base/error.h"
#include "base/reader.h"
#include "base/text.h"

namespace binsmith::archive {
namespace {

using namespace std::string_view_literals;

bool is_gzip(Bytes bytes) { return bytes.starts_with("\x1f\x8b\x08"); }
bool is_xz(Bytes bytes) {
  return bytes.starts_with(
      "\xfd"
      "7zXZ\0"sv);
}
bool is_zstd(Bytes bytes) { return bytes.starts_with("\x28\xb5\x2f\xfd"); }
bool is_lz4(Bytes bytes) { return bytes.starts_with("\x04\x22\x4d\x18"); }
bool is_lzip(Bytes bytes) { return bytes.starts_with("LZIP\x01") || bytes.starts_with("LZIP\0"sv); }

bool is_bzip2(Bytes bytes) {
  const Bytes block = clamped(bytes, 4, 6);
  return bytes.starts_with("BZh") && (block == "1AY&SY" || block == "\x17\x72\x45\x38\x50\x90");
}

// The format has no magic, so this asks for the header that encoders write.
bool is_lzma(Bytes bytes) {
  constexpr uint8_t usual_properties = 0x5d;
  constexpr uint8_t highest_properties = 224;
  if (bytes.size() < 18 || unsigned_data(bytes)[0] > highest_properties || bytes[13] != 0) return false;
  Reader in(bytes.substr(1), "lzma header");
  const uint32_t dictionary = in.u32();
  const uint64_t size = in.u64();
  return dictionary >= 4 * KiB && dictionary >> std::countr_zero(dictionary) <= 3 &&
         (size == UINT64_MAX || (size < 256 * GiB && bytes[0] == usual_properties));
}

// zstd and lz4 both let any data stand between frames.
bool is_skippable_frame(Bytes bytes) {
  return bytes.size() >= 8 && (bytes[0] & 0xf0) == 0x50 && bytes.substr(1, 3) == "\x2a\x4d\x18";
}

Bytes after_skippable_frames(Bytes bytes) {
  while (is_skippable_frame(bytes)) bytes = clamped(bytes, 8 + uint64_t{Reader(bytes.substr(4), "frame").u32()});
  return bytes;
}

struct StreamFormat {
  const char* name;
  Codec codec;
  bool (*starts)(Bytes);
  std::string_view suffixes;
};

constexpr std::array<StreamFormat, 7> formats = {{{"gzip", Codec::deflate, is_gzip, "gz tgz"},
                                                  {"zstd", Codec::zstd, is_zstd, "zst tzst zstd"},
                                                  {"xz", Codec::xz, is_xz, "xz txz"},
                                                  {"bzip2", Codec::bzip2, is_bzip2, "bz2 tbz tbz2"},
                                                  {"lz4", Codec::lz4, is_lz4, "lz4"},
                                                  {"lzip", Codec::lzip, is_lzip, "lz"},
                                                  {"lzma", Codec::lzma, is_lzma, "lzma tlz"}}};

bool has_skippable_frames(const StreamFormat& format) {
  return format.codec == Codec::zstd || format.codec == Codec::lz4;
}

const StreamFormat* format_of(Bytes bytes) {
  const auto* found = std::ranges::find_if(formats, [&](const StreamFormat& format) {
    return format.starts(has_skippable_frames(format) ? after_skippable_frames(bytes) : bytes);
  });
  return found == formats.end() ? nullptr : found;
}

void add_gzip_extra(Bytes extra, Fields& fields) {
  fields.add_bytes(FieldKind::layout, "gzip extra field", extra);
  // The readers of these seek by it, and refuse a file that gzip wrote.
  if (extra.starts_with("BC") || extra.starts_with("RA"))
    fields.add_demand("index of blocks", extra.starts_with("BC") ? "BGZF" : "dictzip");
}

// RFC 1952.
Fields read_gzip_header(Reader& in) {
  enum Flag : uint8_t { text = 1, header_crc = 2, extra = 4, name = 8, comment = 16, reserved = 0xe0 };
  const size_t start = in.offset();
  in.take(3);
  const uint8_t flags = in.u8();
  if ((flags & reserved) != 0) in.fail("reserved flags are set");
  Fields fields;
  if (const uint32_t mtime = in.u32()) fields.add(FieldKind::gzip_time, "gzip time", utc_time(mtime));
  const uint8_t level = in.u8();
  fields.add(FieldKind::compression, "gzip level",
             level == 2   ? "best"
             : level == 4 ? "fastest"
             : level == 0 ? "default"
                          : std::to_string(level));
  fields.add(FieldKind::layout, "gzip system", in.u8());
  if ((flags & text) != 0) fields.add(FieldKind::layout, "gzip text flag", "set");
  if ((flags & extra) != 0) add_gzip_extra(in.take(in.u16(), "the extra field"), fields);
  if ((flags & name) != 0) fields.add(FieldKind::layout, "gzip name", in.c_string());
  if ((flags & comment) != 0) fields.add(FieldKind::layout, "gzip comment", in.c_string());
  if ((flags & header_crc) != 0) {
    const auto expected = static_cast<uint16_t>(crc32_of(in.since(start)));
    if (in.u16() != expected) in.fail("the header's CRC is wrong");
    fields.add(FieldKind::layout, "gzip header CRC", "present");
  }
  return fields;
}

class StreamReader {
 public:
  StreamReader(const StreamFormat& format, Bytes bytes, Budget& budget)
      : format_(format), bytes_(bytes), in_(bytes, format.name), budget_(budget) {}

  Stream read() {
    stream_.format = format_.name;
    stream_.shows_every_byte = true;
    try {
      add_settings();
      while (read_frame()) {
        budget_.check_stream(bytes_.size(), out_.size());
        if (format_.codec == Codec::zstd && seek_table_.empty()) frame_ends_.push_back({in_.offset(), out_.size()});
      }
    } catch (const FormatError& error) {
      stream_.damage = error.what();
    }
    stream_.content = out_.finish();
    if (stream_.damage.empty()) {
      stream_.fields.add_trailer(in_.rest());
      check_gzip_members();
      check_seek_table();
      add_demands();
    }
    return std::move(stream_);
  }

 private:
  struct GzipMember {
    uint64_t end;
    uint32_t crc;
  };

  // Only settings that do not depend on the content: a window's size often does.
  void add_settings() {
    Fields& fields = stream_.fields;
    if (format_.codec == Codec::bzip2) fields.add(FieldKind::compression, "bzip2 level", bytes_.substr(3, 1));
    if (format_.codec == Codec::xz) fields.add_bytes(FieldKind::compression, "xz check", clamped(bytes_, 7, 1));
  }

  void add_demands() {
    constexpr uint64_t usual_window_limit = 128 * MiB;
    if (largest_window_ > usual_window_limit)
      stream_.fields.add_demand("a window over 128 MiB, which readers refuse by default");

    const Bytes zeros = all_zero(in_.rest()) ? in_.rest() : Bytes();
    const bool refuses_zeros = has_skippable_frames(format_) || format_.codec == Codec::lzma ||
                               (format_.codec == Codec::xz && zeros.size() % 4 != 0);
    if (!zeros.empty() && refuses_zeros) stream_.fields.add_demand("zeros at the end, which its own decoder refuses");

    // The kernel's decoder, which reads modules and an initramfs, checks only CRC32.
    constexpr uint8_t crc32_check = 1;
    const Bytes content = stream_.content.bytes();
    const bool is_object = content.starts_with("\177ELF") && clamped(content, 16, 2) == "\1\0"sv;
    if (format_.codec == Codec::xz && (is_object || content.starts_with("070701")) &&
        unsigned_data(bytes_)[7] > crc32_check)
      stream_.fields.add_demand(kernel_demand);
    add_alpine_fields(packed_gzip_members_, content, stream_.fields);
  }

  void read_skippable_frame() {
    const size_t start = in_.offset();
    in_.take(4);
    const Bytes data = in_.take(in_.u32(), "a skippable frame");
    const Bytes frame = in_.since(start);
    budget_.add_members(1);
    const bool is_next_size = data.size() == 4 && format_.starts(in_.rest());  // As pzstd writes it.
    if (format_.codec == Codec::zstd && is_seek_table(frame) && in_.at_end()) {
      seek_table_ = frame;
    } else if (is_next_size || all_zero(data)) {
      stream_.frames.push_back(frame);
    } else {
      skipped_.append(frame);
    }
  }

  // A true table says only how the content was cut into frames, so it counts as compressed data.
  void check_seek_table() {
    if (seek_table_.empty()) return;
    if (seek_table_holds(seek_table_, frame_ends_, stream_.content.bytes())) {
      stream_.frames.push_back(seek_table_);
    } else {
      stream_.fields.add_bytes(FieldKind::stale, "seek table", seek_table_);
    }
  }

  bool read_frame() {
    const size_t start = in_.offset();
    if (has_skippable_frames(format_) && is_skippable_frame(in_.rest())) {
      read_skippable_frame();
      return true;
    }
    if (format_.codec == Codec::xz) {  // Zeros may pad between its streams.
      const size_t zeros = in_.rest().find_first_not_of('\0');
      if (zeros % 4 == 0 && is_xz(clamped(in_.rest(), zeros))) in_.take(zeros);
    }
    if (!format_.starts(in_.rest())) {
      if (!skipped_.empty()) stream_.fields.add_bytes(FieldKind::hidden, "skippable frames", skipped_);
      return false;
    }
    budget_.add_members(stream_.frames.empty() ? 0 : 1);
    if (format_.codec == Codec::deflate) {
      read_gzip_member();
    } else {
      in_.take(decode(format_.codec, in_.rest(), std::nullopt, out_, budget_));
      stream_.frames.push_back(in_.since(start));
      if (format_.codec == Codec::zstd) largest_window_ = std::max(largest_window_, zstd_window_size(in_.since(start)));
    }
    return true;
  }

  void read_gzip_member() {
    const bool is_first = gzip_members_.empty();
    const size_t start = in_.offset();
    const Fields header = read_gzip_header(in_);
    if (is_first) stream_.fields.insert(stream_.fields.end(), header.begin(), header.end());

    // The last four bytes give the size, if the file is one member of under 4 GiB.
    const size_t data_start = in_.offset();
    const uint32_t size_hint = is_first ? Reader(bytes_.substr(bytes_.size() - 4), "gzip").u32() : 0;
    const uint64_t size_before = out_.size();
    in_.take(decode(Codec::deflate, in_.rest(), size_hint, out_, budget_));
    // Later headers count as compressed data: how many there are depends on the content.
    stream_.frames.push_back(in_.since(is_first ? data_start : start));
    gzip_members_.push_back({out_.size(), in_.u32()});
    if (in_.u32() != static_cast<uint32_t>(out_.size() - size_before)) in_.fail("the recorded size is wrong");
    packed_gzip_members_.push_back(in_.since(start));
  }

  void check_gzip_members() {
    uint64_t start = 0;
    for (const auto& [end, crc] : gzip_members_) {
      if (crc32_of(stream_.content.bytes().substr(start, end - start)) != crc)
        stream_.damage = "the gzip stream's CRC is wrong";
      start = end;
    }
  }

  const StreamFormat& format_;
  Bytes bytes_;
  Reader in_;
  Budget& budget_;
  BlobBuilder out_;
  Stream stream_;
  std::string skipped_;
  std::vector<GzipMember> gzip_members_;
  std::vector<Bytes> packed_gzip_members_;
  std::vector<FrameEnd> frame_ends_;
  Bytes seek_table_;
  uint64_t largest_window_ = 0;
};

}  // namespace

std::string_view compression_of(Bytes bytes) {
  const StreamFormat* format = format_of(bytes);
  return format != nullptr ? format->name : uncompressed;
}

std::string_view compression_named_by(std::string_view name) {
  for (const StreamFormat& format : formats) {
    for (const std::string_view suffix : split(format.suffixes, " ")) {
      if (name.ends_with(fmt::format(".{}", suffix))) return format.name;
    }
  }
  return uncompressed;
}

std::optional<Stream> open_stream(Bytes bytes, Budget& budget) {
  if (const StreamFormat* format = format_of(bytes)) return StreamReader(*format, bytes, budget).read();
  return open_foreign_stream(bytes, budget);
}

}  // namespace binsmith::archive
