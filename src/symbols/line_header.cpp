#include "symbols/line_header.h"

#include <vector>

namespace binsmith::symbols {
namespace {

uint64_t read_uleb128(Reader& in) {
  uint64_t value = 0;
  for (unsigned shift = 0; shift < 63; shift += 7) {
    const uint8_t byte = in.u8();
    value |= uint64_t{byte & 0x7fU} << shift;
    if (byte < 0x80) return value;
  }
  in.fail("a number is too long");
}

// Each takes at least a byte, so the section's size bounds any count.
void skip_value(Reader& in, uint64_t form, bool is_dwarf64) {
  switch (form) {
    case 0x05: in.take(2); break;                 // DW_FORM_data2
    case 0x06: in.take(4); break;                 // DW_FORM_data4
    case 0x07: in.take(8); break;                 // DW_FORM_data8
    case 0x08: in.c_string(); break;              // DW_FORM_string
    case 0x09: in.take(read_uleb128(in)); break;  // DW_FORM_block
    case 0x0b: in.take(1); break;                 // DW_FORM_data1
    case 0x0f: read_uleb128(in); break;           // DW_FORM_udata
    case 0x1e: in.take(16); break;                // DW_FORM_data16
    case 0x0e:                                    // DW_FORM_strp
    case 0x1f: in.word(is_dwarf64); break;        // DW_FORM_line_strp
    default: in.fail("a line table's header has an unknown form");
  }
}

void skip_entries(Reader& in, bool is_dwarf64) {
  constexpr uint64_t directory_index = 2;
  constexpr uint64_t size = 4;
  std::vector<uint64_t> forms(in.u8());
  for (uint64_t& form : forms) {
    const uint64_t content = read_uleb128(in);
    form = read_uleb128(in);
    const bool is_number = (form >= 0x05 && form <= 0x07) || form == 0x0b || form == 0x0f;
    if (content >= directory_index && content <= size && !is_number) in.fail("a line table's header lacks a number");
    if (content == 5 && form != 0x1e) in.fail("a line table's header has a checksum of the wrong size");
  }
  uint64_t count = read_uleb128(in);
  if (forms.empty() && count > 0) in.fail("a line table's header has entries without a format");
  for (; count > 0; --count) {
    for (const uint64_t form : forms) skip_value(in, form, is_dwarf64);
  }
}

}  // namespace

void check_line_header(Reader in) {
  const bool is_dwarf64 = in.u32() == UINT32_MAX;
  if (is_dwarf64) in.u64();
  if (in.u16() < 5) return;
  in.take(2);  // The sizes of an address and of a segment selector.
  in.word(is_dwarf64);
  in.take(5);  // The parameters of the state machine.
  const uint8_t opcode_base = in.u8();
  in.take(opcode_base == 0 ? 0 : opcode_base - 1U);
  skip_entries(in, is_dwarf64);  // Directories.
  skip_entries(in, is_dwarf64);  // Files.
}

}  // namespace binsmith::symbols
