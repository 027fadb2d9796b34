// The DW_EH_PE encodings, in which unwind and exception tables hold numbers and addresses.
#pragma once

#include "base/leb128.h"
#include "elf/unwind.h"

namespace binsmith::elf {

inline constexpr uint8_t omitted = 0xff;
inline constexpr uint8_t unsigned_4_bytes = 0x03;
inline constexpr uint8_t signed_4_bytes = 0x0b;
inline constexpr uint8_t relative_to_field = 0x10;
inline constexpr uint8_t relative_to_data = 0x30;
inline constexpr uint8_t indirect = 0x80;

uint64_t read_value(Reader& in, uint8_t encoding);

// `start` is the address of the reader's first byte. An indirect pointer's target is the word that holds the address.
EncodedPointer read_pointer(Reader& in, uint8_t encoding, uint64_t start);

}  // namespace binsmith::elf
