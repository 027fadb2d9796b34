// Numbers of seven bits a byte, the lowest first. One that does not fit in 64 bits is refused.
#pragma once

#include "base/reader.h"

namespace binsmith {

inline uint64_t read_leb128(Reader& in) {
  uint64_t value = 0;
  for (unsigned shift = 0; shift < 64; shift += 7) {
    const uint8_t byte = in.u8();
    if (shift == 63 && byte > 1) break;
    value |= uint64_t{byte & 0x7fU} << shift;
    if (byte < 0x80) return value;
  }
  in.fail("a number is too long");
}

// A value from 2^63 up, as a writer may give an unsigned constant in this form, comes back as the same 64 bits.
inline int64_t read_signed_leb128(Reader& in) {
  uint64_t value = 0;
  for (unsigned shift = 0; shift < 64; shift += 7) {
    const uint8_t byte = in.u8();
    if (shift == 63 && byte > 1 && byte != 0x7f) break;
    value |= uint64_t{byte & 0x7fU} << shift;
    if (byte >= 0x80) continue;
    return static_cast<int64_t>((byte & 0x40) != 0 && shift < 57 ? value | ~uint64_t{0} << (shift + 7) : value);
  }
  in.fail("a number is too long");
}

}  // namespace binsmith
