#include "dwarf/ranges.h"

#include "base/leb128.h"

namespace binsmith::dwarf {
namespace {

bool is_address(uint64_t form) {
  return form == addr || form == addrx || (form >= addrx1 && form <= addrx4) || form == gnu_addr_index;
}

// At the start of a list.
Reader open_list(const Unit& unit, const Value& list) {
  Reader in = unit.info->reader(unit.encoding.version < 5 ? Section::ranges : Section::rnglists);
  if (list.form != rnglistx) return in.seek(list.number);
  in.seek(unit.range_lists_base + list.number * unit.encoding.offset_size());
  return in.seek(unit.range_lists_base + in.word(unit.encoding.is_dwarf64));
}

std::vector<Range> read_list(const Unit& unit, Reader& in) {
  std::vector<Range> ranges;
  if (unit.encoding.version < 5) {
    read_old_list(unit, in, [&](Range range) { ranges.push_back(range); });
    return ranges;
  }
  // DW_RLE_*
  enum Kind : uint8_t {
    end_of_list,
    base_addressx,
    startx_endx,
    startx_length,
    offset_pair,
    base_address,
    start_end,
    start_length
  };
  for (uint64_t base = base_address_of(unit);;) {
    unit.info->pay_for(sizeof(Range));
    const uint8_t kind = in.u8();
    const auto address = [&] {
      return unit.address_of(read_value(in, kind < offset_pair ? addrx : addr, unit.encoding));
    };
    // clang-format off
    switch (kind) {
      case end_of_list: return ranges;
      case base_address: case base_addressx: base = address(); break;
      case offset_pair: ranges.push_back({base + read_leb128(in), base + read_leb128(in)}); break;
      case start_end: case startx_endx: ranges.push_back({address(), address()}); break;
      case start_length: case startx_length: {
        const uint64_t start = address();
        ranges.push_back({start, start + read_leb128(in)});
        break;
      }
      default: in.fail("a range is of an unknown kind");
    }
    // clang-format on
  }
}

}  // namespace

uint64_t base_address_of(const Unit& unit) {
  const std::optional<Value> low = unit.root().find(At::low_pc);
  return low ? unit.address_of(*low) : 0;
}

void read_old_list(const Unit& unit, Reader& in, const std::function<void(Range)>& visit) {
  const uint64_t selects_base = unit.encoding.address_size == 8 ? UINT64_MAX : UINT32_MAX;
  for (uint64_t base = base_address_of(unit);;) {
    unit.info->pay_for(sizeof(Range));
    const uint64_t start = read_value(in, addr, unit.encoding).number;
    const uint64_t end = read_value(in, addr, unit.encoding).number;
    if (start == 0 && end == 0) return;
    if (start == selects_base) {
      base = end;
    } else {
      visit({base + start, base + end});
    }
  }
}

std::vector<Range> ranges_of(const Entry& entry) {
  const Unit& unit = entry.unit();
  if (const std::optional<Value> list = entry.find(At::ranges)) {
    Reader in = open_list(unit, *list);
    return read_list(unit, in);
  }

  const std::optional<Value> low = entry.find(At::low_pc);
  const std::optional<Value> high = entry.find(At::high_pc);
  if (!low || !high) return {};
  const uint64_t start = unit.address_of(*low);
  return {{start, is_address(high->form) ? unit.address_of(*high) : start + high->number}};
}

Bytes stored_ranges_of(const Entry& entry) {
  const std::optional<Value> list = entry.find(At::ranges);
  if (!list) return {};
  Reader in = open_list(entry.unit(), *list);
  const size_t start = in.offset();
  read_list(entry.unit(), in);
  return in.since(start);
}

}  // namespace binsmith::dwarf
