#pragma once

#include <bit>
#include <cstring>

#include "base/bytes.h"

namespace binsmith {

// A cursor that checks every read, so that parsers can read like the format that they parse.
// Reading past the end throws a FormatError that names the structure and the offset.
class Reader {
 public:
  Reader(Bytes bytes, const char* structure, std::endian order = std::endian::little)
      : bytes_(bytes), structure_(structure), order_(order) {}

  size_t offset() const { return offset_; }
  size_t remaining() const { return bytes_.size() - offset_; }
  bool at_end() const { return offset_ == bytes_.size(); }
  Bytes rest() const { return bytes_.substr(offset_); }
  Bytes since(size_t start) const { return bytes_.substr(start, offset_ - start); }

  Bytes take(uint64_t size, const char* what = "a field") {
    if (size > remaining()) fail_short(size, what);
    offset_ += size;
    return {bytes_.data() + offset_ - size, size};
  }

  Reader& seek(uint64_t offset);

  // Moves to the next multiple of `alignment`, or to the end, and returns the padding.
  Bytes align(size_t alignment);

  // Moves past `expected` if it comes next.
  bool skip(Bytes expected);

  // A string up to its NUL, which is consumed.
  Bytes c_string();

  uint8_t u8() { return static_cast<uint8_t>(take(1)[0]); }
  uint16_t u16() { return order_ == std::endian::native ? load<uint16_t>() : __builtin_bswap16(load<uint16_t>()); }
  uint32_t u32() { return order_ == std::endian::native ? load<uint32_t>() : __builtin_bswap32(load<uint32_t>()); }
  uint64_t u64() { return order_ == std::endian::native ? load<uint64_t>() : __builtin_bswap64(load<uint64_t>()); }
  uint64_t word(bool wide) { return wide ? u64() : u32(); }

  // A number spelled in `width` characters and padded with spaces or NULs. A blank field is zero.
  uint64_t ascii_number(size_t width, int base, const char* what);

  [[noreturn]] void fail(std::string_view problem) const;

 private:
  template <typename T>
  T load() {
    T value = 0;
    std::memcpy(&value, take(sizeof value).data(), sizeof value);  // NOLINT(bugprone-suspicious-stringview-data-usage)
    return value;
  }

  [[noreturn]] void fail_short(uint64_t size, const char* what) const;

  Bytes bytes_;
  const char* structure_;
  std::endian order_;
  size_t offset_ = 0;
};

}  // namespace binsmith
