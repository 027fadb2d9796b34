// How DWARF stores values.
#pragma once

#include "base/leb128.h"
#include "base/reader.h"

namespace binsmith::dwarf {

// DW_FORM_*
// clang-format off
enum Form : uint16_t {
  addr = 0x01, block2 = 0x03, block4, data2, data4, data8, string, block, block1, data1, flag, sdata, strp, udata,
  ref_addr, ref1, ref2, ref4, ref8, ref_udata, indirect, sec_offset, exprloc, flag_present, strx, addrx, ref_sup4,
  strp_sup, data16, line_strp, ref_sig8, implicit_const, loclistx, rnglistx, ref_sup8, strx1, strx2, strx3, strx4,
  addrx1, addrx2, addrx3, addrx4, gnu_addr_index = 0x1f01, gnu_str_index, gnu_ref_alt = 0x1f20, gnu_strp_alt,
};
// clang-format on

// What the sizes and the meaning of values depend on.
struct Encoding {
  bool is_dwarf64 = false;
  uint16_t version = 0;
  uint8_t address_size = 0;
  std::endian order = std::endian::little;

  uint8_t offset_size() const { return is_dwarf64 ? 8 : 4; }
};

struct Value {
  uint64_t form = 0;
  uint64_t number = 0;  // Or an offset or an index, as the form has it.
  Bytes bytes;          // Of a block, or of a string that is stored in place.
};

// DW_UT_*
enum class UnitType : uint8_t { compile = 1, type, partial, skeleton, split_compile, split_type };

struct UnitHeader {
  uint64_t start = 0;
  uint64_t end = 0;
  Encoding encoding;
  uint64_t abbreviations = 0;
  uint64_t signature = 0;    // Of a type unit's type,
  uint64_t type_offset = 0;  // which lies this far from the start. Zero in other units.
};

Value read_value(Reader& in, uint64_t form, const Encoding& encoding);

// Moves past a value. Most have a size that their form tells, which is quicker than reading them.
inline void skip_value(Reader& in, uint64_t form, const Encoding& encoding) {
  // clang-format off
  switch (form) {
    case flag_present: case implicit_const: break;
    case data1: case flag: case strx1: in.take(1); break;
    case data2: case strx2: in.take(2); break;
    case data4: case ref4: in.take(4); break;
    case strp: case sec_offset: case gnu_ref_alt: case gnu_strp_alt: in.take(encoding.offset_size()); break;
    default: read_value(in, form == indirect ? read_leb128(in) : form, encoding);
  }
  // clang-format on
}

// Reads the length and version that start a unit or a line table. Returns the offset of its end.
uint64_t read_start(Reader& in, Encoding& encoding);

// Before version 5 a unit does not state its type, which follows from its section.
UnitHeader read_unit_header(Reader& in, UnitType type = UnitType::compile);

}  // namespace binsmith::dwarf
