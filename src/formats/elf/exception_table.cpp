// The Itanium C++ ABI's language-specific data area, which C, Rust and Ada use too.
#include <algorithm>

#include "base/error.h"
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
      const auto next = static_cast<uint64_t>(read_signed_leb128(in));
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

// Offsets count from the table's start.
struct TableHeader {
  uint8_t base_encoding = omitted;
  uint64_t base = 0;  // Of the landing pads.
  uint8_t type_encoding = omitted;
  uint64_t types_end = 0;
  uint8_t site_encoding = omitted;
  uint64_t sites_end = 0;

  bool operator==(const TableHeader&) const = default;
};

TableHeader read_header(Reader& in, uint64_t address, uint64_t code) {
  const auto read_end = [&] {
    const uint64_t distance = read_leb128(in);
    return in.offset() + distance;
  };
  TableHeader header{in.u8()};
  header.base = header.base_encoding == omitted ? code : read_pointer(in, header.base_encoding, address).target;
  header.type_encoding = in.u8();
  if (header.type_encoding != omitted) header.types_end = read_end();
  header.site_encoding = in.u8();
  header.sites_end = read_end();
  return header;
}

// LLVM gives each part of a split function a header and call sites of its own, and all of them one table of actions.
// The length in each header runs to that table, over the parts that follow.
bool is_at_next_part(Reader in, const TableHeader& own, uint64_t address) {
  if (own.base_encoding == omitted) return false;
  const uint64_t padding = -(address + in.offset()) % 4;
  if (in.remaining() <= padding || !all_zero(in.take(padding)) ||
      !in.rest().starts_with(static_cast<char>(own.base_encoding)))
    return false;
  try {
    return read_header(in, address, 0) == own;
  } catch (const FormatError&) {
    return false;
  }
}

}  // namespace

CallSites read_call_sites(Bytes bytes, uint64_t address, uint64_t code) {
  Reader in(bytes, "exception table");
  const TableHeader header = read_header(in, address, code);
  const auto [base_encoding, base, type_encoding, types_end, site_encoding, sites_end] = header;
  const bool has_types = type_encoding != omitted;
  Reader sites = Reader(bytes.substr(0, sites_end), "exception table's call sites").seek(in.offset());
  in.take(sites_end - in.offset(), "the call sites");

  CallSites table{.are_types_indirect = has_types && (type_encoding & indirect) != 0};
  Use use{0, in.offset(), types_end};
  while (!sites.at_end() && !is_at_next_part(sites, header, address)) {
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
  for (; in.offset() + 2 + use.types * type_size <= types_end; read_signed_leb128(in)) {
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
