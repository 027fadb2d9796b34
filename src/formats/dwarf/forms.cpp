#include "dwarf/forms.h"

#include "base/leb128.h"

namespace binsmith::dwarf {
namespace {

uint64_t read_3_bytes(Reader& in, std::endian order) {
  const uint64_t first = in.u16();
  const uint64_t last = in.u8();
  return order == std::endian::little ? first | last << 16 : first << 8 | last;
}

uint64_t read_address(Reader& in, const Encoding& encoding) {
  if (encoding.address_size == 2) return in.u16();
  if (encoding.address_size != 4 && encoding.address_size != 8) in.fail("an address has an unknown size");
  return in.word(encoding.address_size == 8);
}

uint64_t read_number(Reader& in, uint64_t form, const Encoding& encoding) {
  // clang-format off
  switch (form) {
    case flag_present: return 1;
    case data1: case flag: case ref1: case strx1: case addrx1: return in.u8();
    case data2: case ref2: case strx2: case addrx2: return in.u16();
    case strx3: case addrx3: return read_3_bytes(in, encoding.order);
    case data4: case ref4: case ref_sup4: case strx4: case addrx4: return in.u32();
    case data8: case ref8: case ref_sig8: case ref_sup8: return in.u64();
    case addr: return read_address(in, encoding);
    case ref_addr: return encoding.version == 2 ? read_address(in, encoding) : in.word(encoding.is_dwarf64);
    case strp: case line_strp: case strp_sup: case sec_offset: case gnu_ref_alt: case gnu_strp_alt:
      return in.word(encoding.is_dwarf64);
    case udata: case ref_udata: case strx: case addrx: case loclistx: case rnglistx: case gnu_addr_index:
    case gnu_str_index: return read_leb128(in);
    case sdata: return static_cast<uint64_t>(read_signed_leb128(in));
    default: in.fail("a value has an unknown form");
  }
  // clang-format on
}

}  // namespace

Value read_value(Reader& in, uint64_t form, const Encoding& encoding) {
  // clang-format off
  switch (form) {
    case string: return {form, 0, in.c_string()};
    case data16: return {form, 0, in.take(16)};
    case block1: return {form, 0, in.take(in.u8())};
    case block2: return {form, 0, in.take(in.u16())};
    case block4: return {form, 0, in.take(in.u32())};
    case block: case exprloc: return {form, 0, in.take(read_leb128(in))};
    default: return {form, read_number(in, form, encoding), {}};
  }
  // clang-format on
}

uint64_t read_start(Reader& in, Encoding& encoding) {
  uint64_t length = in.u32();
  encoding.is_dwarf64 = length == UINT32_MAX;
  if (encoding.is_dwarf64) length = in.u64();
  if (length > in.remaining()) in.fail("a length runs past the section");
  const uint64_t end = in.offset() + length;
  encoding.version = in.u16();
  return end;
}

UnitHeader read_unit_header(Reader& in, UnitType type) {
  UnitHeader header{.start = in.offset()};
  Encoding& encoding = header.encoding;
  header.end = read_start(in, encoding);
  if (encoding.version >= 5) {
    type = UnitType{in.u8()};
    encoding.address_size = in.u8();
  }
  header.abbreviations = in.word(encoding.is_dwarf64);
  if (encoding.version < 5) encoding.address_size = in.u8();
  if (type == UnitType::skeleton || type == UnitType::split_compile) in.u64();  // Its identifier.
  if (type == UnitType::type || type == UnitType::split_type) {
    header.signature = in.u64();
    header.type_offset = in.word(encoding.is_dwarf64);
  }
  return header;
}

}  // namespace binsmith::dwarf
