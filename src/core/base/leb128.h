#pragma once

#include "base/reader.h"

namespace binsmith {

inline uint64_t read_leb128(Reader& in, bool is_signed = false) {
  uint64_t value = 0;
  for (unsigned shift = 0; shift < 64; shift += 7) {
    const uint8_t byte = in.u8();
    value |= uint64_t{byte & 0x7fU} << shift;
    if ((byte & 0x80) != 0) continue;
    return is_signed && (byte & 0x40) != 0 && shift < 57 ? value | ~uint64_t{0} << (shift + 7) : value;
  }
  in.fail("a number is too long");
}

inline int64_t read_signed_leb128(Reader& in) { return static_cast<int64_t>(read_leb128(in, true)); }

}  // namespace binsmith
