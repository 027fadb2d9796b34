// A JPEG is a list of segments. Its pixels are not decoded: any change in how they are coded counts.
#include <fmt/core.h>

#include <map>

#include "base/structure.h"
#include "base/text.h"
#include "outline/outline.h"

namespace binsmith::outline {
namespace {

class JpegReader {
 public:
  explicit JpegReader(Bytes bytes) : bytes_(bytes), allowance_(bytes), out_{.essence = std::string(bytes)} {}

  Outline run() {
    constexpr uint8_t start_of_scan = 0xda;
    Reader in(bytes_, "JPEG", std::endian::big);
    in.take(2);
    std::string pixels;
    bool has_hashes = false;
    while (!in.skip("\xff\xd9")) {
      if (in.u8() != 0xff) in.fail("no marker is where one should be");
      if (in.rest().starts_with('\xff')) continue;  // Padding.
      const uint8_t marker = in.u8();
      const Bytes data = in.take(in.u16() - size_t{2}, "a segment");
      has_hashes |= marker == 0xeb && contains(data, "c2pa");
      if (marker == start_of_scan) pixels.append(data).append(in.take(scan_size(in.rest())));
      if (marker != start_of_scan) read_segment(marker, {data, "JPEG segment", std::endian::big});
    }
    out_.add(Entry::Kind::data, "coded pixels", value_text(pixels));
    if (!in.at_end()) out_.add(Entry::Kind::bytes, "trailing bytes", std::string(in.rest()));
    if (has_hashes) out_.essence = bytes_;  // C2PA's cover the Exif tags too.
    return std::move(out_);
  }

 private:
  // Within a scan, 0xff is followed by a zero or by the mark of a restart.
  static size_t scan_size(Bytes rest) {
    size_t at = rest.find('\xff');
    while (at < rest.size() - 1 && (rest[at + 1] == 0 || (rest[at + 1] & 0xf8) == 0xd0)) at = rest.find('\xff', at + 1);
    return std::min(at, rest.size());
  }

  void read_segment(uint8_t marker, const Structure& data) {
    constexpr Bytes exif("Exif\0\0", 6);
    const Bytes bytes = data.bytes();
    if (marker == 0xfe) {
      out_.add(Entry::Kind::text, "comment", printable(bytes));
    } else if (marker == 0xdb || marker == 0xc4) {
      out_.entries.push_back({Entry::Kind::data, marker == 0xdb ? "quantization table" : "Huffman table",
                              value_text(bytes), marker == 0xc4});
    } else if (marker >= 0xc0 && marker <= 0xcf && marker != 0xcc) {
      out_.add(Entry::Kind::data, "size", fmt::format("{}x{}", data.u16(3), data.u16(1)));
      out_.add(Entry::Kind::data, "coding",
               fmt::format("{}, {}",
                           marker == 0xc2   ? "progressive"
                           : marker == 0xc0 ? "baseline"
                                            : "extended",
                           counted(data.u8(5), "component")));
    } else if (marker == 0xe1 && bytes.starts_with(exif)) {
      const Structure tiff(bytes.substr(exif.size()), "Exif",
                           clamped(bytes, exif.size()).starts_with('M') ? std::endian::big : std::endian::little);
      if (tiff.size() >= 8) read_exif(tiff, tiff.u32(4), true);
      out_.add_minor(Entry::Kind::bytes, "Exif",
                     out_.essence.substr(static_cast<size_t>(bytes.data() - bytes_.data()), bytes.size()));
    } else {
      // An application's segment starts with its name.
      const Bytes name = until_nul(bytes);
      const bool is_named = marker >= 0xe0 && name.size() < 40 && looks_like_text(name);
      out_.add(Entry::Kind::bytes, is_named ? "segment " + printable(name) : fmt::format("segment {:#x}", marker),
               std::string(bytes));
    }
  }

  // Cameras and editors write odd Exif, and viewers show the picture all the same. So what does not fit is passed over.
  void read_exif(const Structure& tiff, uint64_t table, bool is_first) {
    constexpr uint16_t time_of_file = 0x132;
    constexpr uint16_t more_tags = 0x8769;
    static const std::map<uint16_t, std::string_view> names = {{0x10e, "ImageDescription"},
                                                               {0x10f, "Make"},
                                                               {0x110, "Model"},
                                                               {0x112, "Orientation"},
                                                               {0x131, "Software"},
                                                               {time_of_file, "DateTime"},
                                                               {0x13b, "Artist"},
                                                               {0x8298, "Copyright"},
                                                               {0x9003, "DateTimeOriginal"},
                                                               {0x9004, "DateTimeDigitized"},
                                                               {0x9286, "UserComment"}};
    if (table + 2 > tiff.size() || table + 2 + 12 * uint64_t{tiff.u16(table)} > tiff.size()) return;
    for (uint64_t index = 0; index < tiff.u16(table); ++index) {
      const Structure tag = tiff.part(table + 2 + 12 * index, 12, "Exif");
      allowance_.spend(tag.size());
      if (tag.u16(0) == more_tags && is_first) read_exif(tiff, tag.u32(8), false);
      if (!names.contains(tag.u16(0))) continue;
      const bool is_number = tag.u16(2) == 3;
      const Bytes value = tag.u32(4) <= 4 ? tag.field(8, tag.u32(4)) : clamped(tiff.bytes(), tag.u32(8), tag.u32(4));
      const bool is_time = tag.u16(0) == time_of_file && value.size() == 20 &&
                           value.find_first_not_of("0123456789: ") == 19 && value[19] == 0;
      if (is_time) out_.blank(bytes_, value);
      out_.add(is_time ? Entry::Kind::time : Entry::Kind::text, fmt::format("Exif {}", names.at(tag.u16(0))),
               is_number ? std::to_string(tag.u16(8)) : allowance_.spelled(printable(trim(value, Bytes("\0", 1)))));
    }
  }

  Bytes bytes_;
  Allowance allowance_;
  Outline out_;
};

}  // namespace

const Format jpeg{[](Bytes bytes) { return bytes.starts_with("\xff\xd8\xff"); },
                  [](Bytes bytes) { return JpegReader(bytes).run(); }};

}  // namespace binsmith::outline
