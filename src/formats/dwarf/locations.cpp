#include "dwarf/locations.h"

#include "base/leb128.h"

namespace binsmith::dwarf {

std::vector<Location> read_locations(const Unit& unit, const Value& list, Bytes section) {
  // DW_LLE_*
  enum Kind : uint8_t {
    end_of_list,
    base_addressx,
    startx_endx,
    startx_length,
    offset_pair,
    default_location,
    base_address,
    start_end,
    start_length,
    gnu_view_pair
  };
  Reader in(section, "a list of locations", unit.encoding.order);
  std::vector<Location> locations;
  if (unit.encoding.version < 5) {
    read_old_list(unit, in.seek(list.number), [&](Range code) { locations.push_back({code, in.take(in.u16())}); });
    return locations;
  }
  if (list.form == loclistx) {
    const uint64_t offsets = unit.root().number(At::loclists_base);
    in.seek(offsets + list.number * unit.encoding.offset_size());
    in.seek(offsets + in.word(unit.encoding.is_dwarf64));
  } else {
    in.seek(list.number);
  }

  for (uint64_t base = base_address_of(unit);;) {
    unit.info->pay_for(sizeof(Range));
    const uint8_t kind = in.u8();
    const auto address = [&] {
      return unit.address_of(read_value(in, kind < offset_pair ? addrx : addr, unit.encoding));
    };
    Range code;
    // clang-format off
    switch (kind) {
      case end_of_list: return locations;
      case base_address: case base_addressx: base = address(); continue;
      case gnu_view_pair: read_leb128(in); read_leb128(in); continue;
      case default_location: break;
      case offset_pair: code = {base + read_leb128(in), base + read_leb128(in)}; break;
      case start_end: case startx_endx: code = {address(), address()}; break;
      case start_length: case startx_length: code.start = address(); code.end = code.start + read_leb128(in); break;
      default: in.fail("a location is of an unknown kind");
    }
    // clang-format on
    locations.push_back({code, in.take(read_leb128(in))});
  }
}

// DWARF 5, section 7.7.1, and GCC's forerunners of its newer operations.
bool is_portable(Bytes expression, const Encoding& encoding) {
  for (Reader in(expression, "an expression", encoding.order); !in.at_end();) {
    const uint8_t operation = in.u8();
    const auto is_within = [&](uint8_t first, uint8_t last) { return operation >= first && operation <= last; };
    // clang-format off
    switch (operation) {
      case 0x03: in.take(encoding.address_size); break;                           // addr
      case 0x08: case 0x09: case 0x15: case 0x94: case 0x95: in.u8(); break;      // const1, pick, deref_size
      case 0x0a: case 0x0b: case 0x28: case 0x2f: in.u16(); break;                // const2, bra, skip
      case 0x0c: case 0x0d: in.u32(); break;                                      // const4
      case 0x0e: case 0x0f: in.u64(); break;                                      // const8
      case 0x10: case 0x23: case 0x90: case 0x93: case 0xa1: case 0xa2:           // constu, plus_uconst, regx, piece,
        read_leb128(in); break;                                                  //   addrx, constx
      case 0x11: case 0x91: read_signed_leb128(in); break;                        // consts, fbreg
      case 0x92: read_leb128(in); read_signed_leb128(in); break;                 // bregx
      case 0x9d: read_leb128(in); read_leb128(in); break;                       // bit_piece
      case 0x9e: in.take(read_leb128(in)); break;                                // implicit_value
      case 0xa3: case 0xf3: read_leb128(in); break;                              // entry_value, whose operations follow
      case 0x06: case 0x96: case 0x97: case 0x9b: case 0x9c: case 0x9f: case 0xe0: case 0xf0: break;
      default:
        if (is_within(0x70, 0x8f)) read_signed_leb128(in);                        // breg
        else if (!is_within(0x12, 0x6f)) return false;                            // The stack, arithmetic, lit, reg.
    }
    // clang-format on
  }
  return true;
}

}  // namespace binsmith::dwarf
