// The Itanium C++ ABI's language-specific data area, which C, Rust and Ada use too.
#include <algorithm>

#include "elf/call_sites.h"
#include "elf/encoded_pointer.h"

namespace binsmith::elf {
namespace {

// How much of the tables the chains of actions use. Nothing else says where they end.
struct Use {
  uint64_t types = 0;
  uint64_t actions_end = 0;
  uint64_t specifications_end = 0;

  void follow(Reader in, uint64_t action, uint64_t types_end) {
    constexpr int longest_chain = 1000;
    for (int step = 0; step < longest_chain; ++step) {
      const int64_t filter = read_signed_leb128(in.seek(action));
      action = in.offset();
      const uint64_t next = read_leb128(in, true);
      actions_end = std::max<uint64_t>(actions_end, in.offset());
      if (filter > 0) types = std::max(types, static_cast<uint64_t>(filter));
      if (filter < 0) {  // An exception specification: a list of indexes after the types.
        in.seek(types_end + ~static_cast<uint64_t>(filter));
        for (int listed = 0; listed < longest_chain; ++listed) {
          const uint64_t index = read_leb128(in);
          if (index == 0) break;
          types = std::max(types, index);
        }
        specifications_end = std::max<uint64_t>(specifications_end, in.offset());
      }
      if (next == 0) return;
      action += next;
    }
    in.fail("a chain of actions has no end");
  }
};

}  // namespace

CallSites read_call_sites(Bytes bytes, uint64_t address, uint64_t code) {
  Reader in(bytes, "exception table");
  const uint8_t base_encoding = in.u8();
  const uint64_t base = base_encoding == omitted ? code : read_pointer(in, base_encoding, address).target;
  const uint8_t type_encoding = in.u8();
  const bool has_types = type_encoding != omitted;
  uint64_t types_end = has_types ? read_leb128(in) : 0;
  types_end += in.offset();
  const uint8_t site_encoding = in.u8();
  Reader sites(in.take(read_leb128(in), "the call sites"), "exception table's call sites");

  CallSites table{.are_types_indirect = has_types && (type_encoding & indirect) != 0};
  Use use{0, in.offset(), types_end};
  while (!sites.at_end()) {
    CallSite& site = table.sites.emplace_back(code + read_value(sites, site_encoding));
    site.end = site.begin + read_value(sites, site_encoding);
    if (const uint64_t pad = read_value(sites, site_encoding)) site.landing_pad = base + pad;
    site.action = read_leb128(sites);
    if (site.action != 0) use.follow(in, in.offset() + site.action - 1, types_end);
  }
  table.actions = bytes.substr(in.offset(), use.actions_end - in.offset());
  if (!has_types) return table;
  table.specifications = clamped(bytes, types_end, use.specifications_end - types_end);

  const unsigned format = type_encoding & 7U;
  const uint64_t type_size = format == 2 ? 2 : format == 3 ? 4 : 8;
  // GCC gives a cold part all the actions and types of its function, used or not.
  for (; in.offset() + 2 + use.types * type_size <= types_end; read_leb128(in, true)) {
    const int64_t filter = read_signed_leb128(in);
    if (filter > 0 && in.offset() + static_cast<uint64_t>(filter) * type_size < types_end)
      use.types = std::max(use.types, static_cast<uint64_t>(filter));
  }
  for (uint64_t index = 1; index <= use.types; ++index)
    table.types.push_back(read_pointer(in.seek(types_end - index * type_size), type_encoding, address));
  return table;
}

ExceptionTable read_exception_table(Bytes bytes, uint64_t address, uint64_t code) {
  CallSites whole = read_call_sites(bytes, address, code);
  ExceptionTable table{.types = std::move(whole.types)};
  for (const CallSite& site : whole.sites) {
    if (site.landing_pad != 0) table.landing_pads.push_back(site.landing_pad);
  }
  return table;
}

}  // namespace binsmith::elf
