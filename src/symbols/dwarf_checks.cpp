#include "symbols/dwarf_checks.h"

#include <vector>

namespace binsmith::symbols {
namespace {

// DW_FORM_*
// clang-format off
enum Form : uint16_t {
  addr = 0x01, block2 = 0x03, block4, data2, data4, data8, string, block, block1, data1, flag, sdata, strp, udata,
  ref_addr, ref1, ref2, ref4, ref8, ref_udata, indirect, sec_offset, exprloc, flag_present, strx, addrx, ref_sup4,
  strp_sup, data16, line_strp, ref_sig8, implicit_const, loclistx, rnglistx, ref_sup8, strx1, strx2, strx3, strx4,
  addrx1, addrx2, addrx3, addrx4, gnu_addr_index = 0x1f01, gnu_str_index, gnu_ref_alt = 0x1f20, gnu_strp_alt,
};
// clang-format on

// What the sizes of values depend on.
struct Encoding {
  bool is_dwarf64 = false;
  uint16_t version = 0;
  uint8_t address_size = 0;
};

uint64_t read_uleb128(Reader& in) {
  uint64_t value = 0;
  for (unsigned shift = 0; shift < 64; shift += 7) {
    const uint8_t byte = in.u8();
    if (shift == 63 && byte > 1) break;
    value |= uint64_t{byte & 0x7fU} << shift;
    if (byte < 0x80) return value;
  }
  in.fail("a number is too long");
}

void skip_sleb128(Reader& in) {
  while (in.u8() >= 0x80) continue;
}

// LLVM keeps only the low bits of a larger one, and would then read something else than we do.
uint64_t read_at_most(Reader& in, uint64_t most) {
  const uint64_t value = read_uleb128(in);
  if (value > most) in.fail("a number is too large");
  return value;
}

void skip_value(Reader& in, uint64_t form, const Encoding& encoding) {
  // clang-format off
  switch (form) {
    case flag_present: break;
    case data1: case flag: case ref1: case strx1: case addrx1: in.take(1); break;
    case data2: case ref2: case strx2: case addrx2: in.take(2); break;
    case strx3: case addrx3: in.take(3); break;
    case data4: case ref4: case ref_sup4: case strx4: case addrx4: in.take(4); break;
    case data8: case ref8: case ref_sig8: case ref_sup8: in.take(8); break;
    case data16: in.take(16); break;
    case addr: in.take(encoding.address_size); break;
    case ref_addr: in.take(encoding.version == 2 ? encoding.address_size : encoding.is_dwarf64 ? 8 : 4); break;
    case strp: case line_strp: case strp_sup: case sec_offset: case gnu_ref_alt: case gnu_strp_alt:
      in.word(encoding.is_dwarf64); break;
    case udata: case ref_udata: case strx: case addrx: case loclistx: case rnglistx: case gnu_addr_index:
    case gnu_str_index: read_uleb128(in); break;
    case sdata: skip_sleb128(in); break;
    case string: in.c_string(); break;
    case block1: in.take(in.u8()); break;
    case block2: in.take(in.u16()); break;
    case block4: in.take(in.u32()); break;
    case block: case exprloc: in.take(read_uleb128(in)); break;
    default: in.fail("a value has an unknown form");
  }
  // clang-format on
}

// Reads up to the version. Returns the offset of the end.
uint64_t read_start(Reader& in, Encoding& encoding) {
  uint64_t length = in.u32();
  encoding.is_dwarf64 = length == UINT32_MAX;
  if (encoding.is_dwarf64) length = in.u64();
  if (length > in.remaining()) in.fail("a length runs past the section");
  const uint64_t end = in.offset() + length;
  encoding.version = in.u16();
  return end;
}

void skip_entry(Reader& info, Reader abbreviations, const Encoding& encoding) {
  const uint64_t wanted = read_at_most(info, UINT32_MAX);
  for (uint64_t code = 0; code != wanted;) {
    code = read_at_most(abbreviations, UINT32_MAX);
    if (code == 0) info.fail("an entry has no abbreviation");
    read_uleb128(abbreviations);  // The tag.
    abbreviations.u8();           // Whether it has children.
    while (true) {
      const uint64_t attribute = read_at_most(abbreviations, UINT16_MAX);
      const uint64_t form = read_at_most(abbreviations, UINT16_MAX);
      if (attribute == 0 && form == 0) break;
      if (form == implicit_const) {
        skip_sleb128(abbreviations);
      } else if (code == wanted) {
        skip_value(info, form == indirect ? read_uleb128(info) : form, encoding);
      }
    }
  }
}

// Of directories or of files.
void skip_list(Reader& in, const Encoding& encoding) {
  enum Content : uint8_t { directory_index = 2, timestamp, size, md5 };  // DW_LNCT_*
  std::vector<uint64_t> forms(in.u8());
  for (uint64_t& form : forms) {
    const uint64_t content = read_at_most(in, UINT16_MAX);
    form = read_uleb128(in);
    const bool is_number = form == data1 || form == data2 || form == data4 || form == data8 || form == udata;
    const bool is_text = form == string || form == strp || form == line_strp;
    const bool fits =
        content == md5 ? form == data16 : is_number || (is_text && (content < directory_index || content > size));
    if (!fits) in.fail("a list of files has a form that does not fit");
  }
  // Each of those forms takes a byte or more, so the section's size bounds the count.
  uint64_t count = read_uleb128(in);
  if (forms.empty() && count > 0) in.fail("a list of files has no format");
  for (; count > 0; --count) {
    for (const uint64_t form : forms) skip_value(in, form, encoding);
  }
}

}  // namespace

void check_units(Reader info, const Reader& abbreviations) {
  enum UnitType : uint8_t { type = 2, skeleton = 4, split_compile, split_type };  // DW_UT_*
  while (!info.at_end()) {
    Encoding encoding;
    const uint64_t end = read_start(info, encoding);
    const uint8_t unit_type = encoding.version >= 5 ? info.u8() : 0;
    if (encoding.version >= 5) encoding.address_size = info.u8();
    const uint64_t table = info.word(encoding.is_dwarf64);
    if (encoding.version < 5) encoding.address_size = info.u8();
    if (unit_type == type || (unit_type >= skeleton && unit_type <= split_type)) info.u64();  // Its identifier.
    if (unit_type == type || unit_type == split_type) info.word(encoding.is_dwarf64);
    skip_entry(info, Reader(abbreviations).seek(table), encoding);
    if (info.offset() > end) info.fail("an entry runs past its unit");
    info.seek(end);
  }
}

void check_line_header(Reader lines) {
  Encoding encoding;
  const uint64_t end = read_start(lines, encoding);
  if (encoding.version < 5) return;
  encoding.address_size = lines.u8();
  lines.u8();  // The size of a segment selector.
  const uint64_t header_length = lines.word(encoding.is_dwarf64);
  const uint64_t start = lines.offset();
  lines.take(5);  // The parameters of the state machine.
  const uint8_t opcode_base = lines.u8();
  lines.take(opcode_base == 0 ? 0 : opcode_base - 1U);
  skip_list(lines, encoding);
  skip_list(lines, encoding);
  if (lines.offset() > end || lines.offset() - start > header_length) lines.fail("a header runs past its end");
}

}  // namespace binsmith::symbols
