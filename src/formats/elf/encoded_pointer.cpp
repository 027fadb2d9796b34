#include "elf/encoded_pointer.h"

namespace binsmith::elf {

uint64_t read_value(Reader& in, uint8_t encoding) {
  switch (encoding & 0x0f) {
    case 0x0:
    case 0x4:
    case 0xc: return in.u64();
    case 0x1: return read_leb128(in);
    case 0x2: return in.u16();
    case 0x3: return in.u32();
    case 0x9: return static_cast<uint64_t>(read_signed_leb128(in));
    case 0xa: return static_cast<uint64_t>(static_cast<int16_t>(in.u16()));
    case 0xb: return static_cast<uint64_t>(static_cast<int32_t>(in.u32()));
    default: in.fail("a pointer's format is unknown");
  }
}

EncodedPointer read_pointer(Reader& in, uint8_t encoding, uint64_t start) {
  if (encoding == omitted) return {};
  const size_t offset = in.offset();
  const uint64_t value = read_value(in, encoding);
  const unsigned relation = encoding & 0x70U;
  if (relation != 0 && relation != relative_to_field && relation != relative_to_data)
    in.fail("a pointer's base is unknown");
  const uint64_t base = relation == 0 ? 0 : start + (relation == relative_to_field ? offset : 0);
  return {start + offset, static_cast<uint8_t>(in.offset() - offset), value == 0 ? 0 : base + value};
}

}  // namespace binsmith::elf
