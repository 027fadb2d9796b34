#include "trace/calls/netlink/attributes.h"

#include <sys/socket.h>

namespace binsmith::trace::type::netlink {
namespace {

struct AttributeHeader {
  uint16_t length, type;
};

}  // namespace

void write_attributes(Decoder& out, std::string_view bytes, const Names& types, Values values, Context& context) {
  constexpr uint16_t nested_flag = 0x8000, swapped_flag = 0x4000;
  if (context.depth >= deepest) return out.binary(bytes);
  ++context.depth;
  write_records(out, bytes, &AttributeHeader::length, [&](const AttributeHeader& header, std::string_view body) {
    const Named type = types(header.type & ~(nested_flag | swapped_flag));
    out << (body.empty() ? "" : "[") << "{nla_len=" << header.length << ", nla_type=";
    if (header.type & nested_flag) out.spell(Hex{nested_flag}, "NLA_F_NESTED") << '|';
    if (header.type & swapped_flag) out.spell(Hex{swapped_flag}, "NLA_F_NET_BYTEORDER") << '|';
    out << type << '}';
    if (body.empty()) return;
    Value* const* value = case_for(values, type.name());
    out << ", ";
    if (value == nullptr || !(*value)(out, body, context)) out.binary(body);
    out << ']';
  });
  --context.depth;
}

void write_body(Decoder& out, std::string_view bytes, Members layout, const Names& types, Values values) {
  const size_t fixed = (size_of(layout) + 3) / 4 * 4;
  if (bytes.size() < fixed) {
    write_members(out << '{', bytes, layout.first(1));
    return void(out << ", ...}");
  }
  write_struct(out, bytes, layout);
  Context context{.family = load<uint8_t>(bytes)};
  if (bytes.size() > fixed) write_attributes(out << ", ", bytes.substr(fixed), types, values, context);
}

bool text(Decoder& out, std::string_view bytes, Context&) {
  // strace counts the null against -s, and with -x takes it for a part of the text.
  const size_t limit = out.style.string_limit;
  const bool may_be_hex = out.style.hex == Style::Hex::unprintable || out.style.hex == Style::Hex::always;
  const bool is_whole = bytes.ends_with('\0') && bytes.size() <= limit && !may_be_hex;
  out << Quote{bytes.substr(0, is_whole ? bytes.size() - 1 : limit)} << (is_whole ? "" : "...");
  return true;
}

bool host(Decoder& out, std::string_view bytes, Context& context) {
  write_host(out, context.family, bytes);
  return true;
}

bool host6(Decoder& out, std::string_view bytes, Context&) {
  write_host(out, AF_INET6, bytes);
  return true;
}

bool link_address(Decoder& out, std::string_view bytes, Context&) {
  constexpr size_t longest = 32;
  if (bytes.size() > longest) return false;
  hardware_address(out, bytes);
  return true;
}

}  // namespace binsmith::trace::type::netlink
