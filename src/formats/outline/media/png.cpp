// A PNG is a list of chunks. Its pixels are filtered row by row, compressed, and cut into chunks at will, and each of
// those steps is the encoder's choice. So the essence holds the pixels as they were before.
#include <fmt/core.h>
#include <libdeflate.h>

#include <algorithm>
#include <array>

#include "base/error.h"
#include "base/reader.h"
#include "base/text.h"
#include "base/unpack.h"
#include "outline/outline.h"

namespace binsmith::outline {
namespace {

constexpr Bytes png_signature = "\x89PNG\r\n\x1a\n";
constexpr uint64_t most_pixel_bytes = 512 * MiB;

struct Picture {
  uint64_t width = 0;
  uint64_t height = 0;
  uint64_t bits_per_pixel = 0;
  bool is_interlaced = false;
};

struct Pass {
  uint64_t rows = 0;
  uint64_t row_size = 0;
};

Picture read_picture(Bytes header, Outline& out) {
  constexpr std::array<std::pair<std::string_view, uint64_t>, 7> colour_types = {
      {{"grey", 1}, {}, {"RGB", 3}, {"palette", 1}, {"grey and alpha", 2}, {}, {"RGBA", 4}}};
  Reader in(header, "PNG header", std::endian::big);
  Picture picture{in.u32(), in.u32()};
  const uint8_t depth = in.u8();
  const uint8_t type = in.u8();
  if (type >= colour_types.size() || colour_types.at(type).second == 0 || !std::has_single_bit(depth) || depth > 16)
    in.fail("it has no known type of colour");
  if (in.u16() != 0 || picture.width == 0 || picture.height == 0) in.fail("it has no known method, or no pixels");
  picture.bits_per_pixel = depth * colour_types.at(type).second;
  picture.is_interlaced = in.u8() != 0;
  if (picture.width * picture.height > most_pixel_bytes * 8 / std::max<uint64_t>(picture.bits_per_pixel, 8))
    throw LimitError("a PNG of {} by {} pixels would take over {}", picture.width, picture.height,
                     byte_size(most_pixel_bytes));
  out.add(Entry::Kind::data, "size", fmt::format("{}x{}", picture.width, picture.height));
  out.add(Entry::Kind::data, "colours",
          fmt::format("{}-bit {}{}", depth, colour_types.at(type).first, picture.is_interlaced ? ", interlaced" : ""));
  return picture;
}

std::vector<Pass> passes_of(const Picture& picture) {
  using Grid = std::array<uint64_t, 4>;  // The first column and row, and the steps between columns and rows.
  const std::vector<Grid> grids = picture.is_interlaced
                                      ? std::vector<Grid>{{0, 0, 8, 8}, {4, 0, 8, 8}, {0, 4, 4, 8}, {2, 0, 4, 4},
                                                          {0, 2, 2, 4}, {1, 0, 2, 2}, {0, 1, 1, 2}}
                                      : std::vector<Grid>{{0, 0, 1, 1}};
  std::vector<Pass> passes;
  for (const auto& [x, y, across, down] : grids) {
    const uint64_t columns = (picture.width + across - 1 - x) / across;
    if (columns > 0)
      passes.push_back({(picture.height + down - 1 - y) / down, (columns * picture.bits_per_pixel + 7) / 8});
  }
  return passes;
}

int prediction(uint8_t filter, int left, int above, int corner) {
  switch (filter) {
    case 0: return 0;
    case 1: return left;
    case 2: return above;
    case 3: return (left + above) / 2;
    default:
      const int guess = left + above - corner;
      return std::ranges::min({left, above, corner}, {}, [&](int near) { return std::abs(guess - near); });
  }
}

std::string unpack_pixels(const Picture& picture, Bytes packed) {
  const std::vector<Pass> passes = passes_of(picture);
  uint64_t size = 0;
  for (const Pass& pass : passes) size += pass.rows * (pass.row_size + 1);
  const std::optional<Blob> filtered = unpack_whole(Packed::zlib_stream, packed, size);
  if (!filtered) throw FormatError("a PNG's pixels do not unpack to the size that its header gives");
  Reader in(filtered->bytes(), "PNG pixels");
  const size_t step = std::max<size_t>(picture.bits_per_pixel / 8, 1);
  std::string pixels;
  pixels.reserve(size);
  const auto back = [&](bool exists, size_t at, size_t distance) {
    return exists ? static_cast<uint8_t>(pixels[at - distance]) : 0;
  };
  for (const Pass& pass : passes) {
    for (uint64_t row = 0; row < pass.rows; ++row) {
      const uint8_t filter = in.u8();
      if (filter > 4) in.fail("a row has no known filter");
      const size_t start = pixels.size();
      pixels += in.take(pass.row_size);
      for (size_t at = start; filter != 0 && at < pixels.size(); ++at) {
        const bool has_left = at - start >= step;
        pixels[at] = static_cast<char>(pixels[at] + prediction(filter, back(has_left, at, step),
                                                               back(row > 0, at, pass.row_size),
                                                               back(has_left && row > 0, at, pass.row_size + step)));
      }
    }
  }
  return pixels;
}

// As ImageMagick and the specification name them.
bool records_a_time(Bytes keyword, Bytes value) {
  return is_among(keyword, {"date:create", "date:modify", "date:timestamp", "Creation Time"}) && value.size() < 40 &&
         contains(value, ":") && std::ranges::count_if(value, is_digit) >= 9;
}

// Returns whether it belongs to the essence.
bool add_chunk(Bytes type, Bytes data, Outline& out) {
  if (type == "tIME" && data.size() == 7) {
    const uint8_t* at = unsigned_data(data);
    out.add(Entry::Kind::time, "tIME",
            fmt::format("{}-{:02}-{:02} {:02}:{:02}:{:02}", at[0] * 256 + at[1], at[2], at[3], at[4], at[5], at[6]));
    return false;
  }
  const auto [keyword, value] = cut(data, '\0');
  const bool is_time = type == "tEXt" && records_a_time(keyword, value);
  if (type == "tEXt") {
    out.add(is_time ? Entry::Kind::time : Entry::Kind::text, printable(keyword), std::string(value));
  } else if (type != "IHDR") {
    out.add(Entry::Kind::data, fmt::format("chunk {}", printable(type)), value_text(data));
  }
  return !is_time;
}

// A signature, C2PA's hashes of the file, and Apple's offsets into the packed pixels.
bool speaks_of_bytes(Bytes type) { return is_among(type, {"dSIG", "caBX", "iDOT"}); }

bool is_png(Bytes bytes) { return bytes.starts_with(png_signature) && clamped(bytes, 12, 4) == "IHDR"; }

Outline read_png(Bytes bytes) {
  Outline out;
  Reader in(bytes, "PNG", std::endian::big);
  in.take(png_signature.size());
  Picture picture;
  std::string packed;
  std::string pieces;
  bool is_bound = false;
  for (Bytes type, last; type != "IEND"; last = type) {
    const size_t start = in.offset();
    const Bytes typed = in.take(4 + uint64_t{in.u32()}, "a chunk");
    type = typed.substr(0, 4);
    if (in.u32() != libdeflate_crc32(0, typed.data(), typed.size()))
      in.fail(fmt::format("the checksum of its chunk {} is wrong", printable(type)));
    if (last.empty()) picture = read_picture(typed.substr(4), out);
    is_bound |= speaks_of_bytes(type);
    if (type != "IDAT") {
      if (add_chunk(type, typed.substr(4), out)) out.essence += in.since(start);
      continue;
    }
    if (last != type && !pieces.empty()) in.fail("another chunk lies among its pixels");
    if (pieces.empty()) out.essence += Bytes("\0\0\0\0IDAT", 8);
    packed += typed.substr(4);
    pieces += typed.substr(0, 1);
  }
  const std::string pixels = unpack_pixels(picture, packed);
  out.add(Entry::Kind::data, "pixels", value_text(pixels));
  out.add(Entry::Kind::packing, "packed pixels",
          fmt::format("{} in {}", value_text(packed), counted(pieces.size(), "chunk")));
  if (!in.at_end()) out.add(Entry::Kind::data, "trailing bytes", value_text(in.rest()));
  out.essence.append(pixels).append(in.rest());
  if (is_bound) out.essence = bytes;
  return out;
}

}  // namespace

const Format png{is_png, read_png};

}  // namespace binsmith::outline
