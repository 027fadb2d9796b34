// The headers of netlink's messages, and its errors. What a type or a flag means depends on the socket's protocol.
#include <linux/netlink.h>

#include "trace/calls/netlink/attributes.h"

namespace binsmith::trace::type {
namespace netlink {
namespace {

// The high byte is a part of netfilter, and the low one is that part's own.
void write_netfilter_type(Decoder& out, uint16_t type) {
  if (!netfilter_batches(type).name().empty()) return void(out << netfilter_batches(type));
  const Named part = netfilter_subsystems(type >> 8);
  const Type own = part.name() == "NFNL_SUBSYS_NFTABLES"    ? nftables_messages
                   : part.name() == "NFNL_SUBSYS_CTNETLINK" ? conntrack_messages
                                                            : Type(hex);
  (out << part << "<<8|").write(own, type & 0xffU);
}

const Names& types_for(int protocol, uint16_t type) {
  if (type < NLMSG_MIN_TYPE) return netlink_types;
  switch (protocol) {
    case NETLINK_ROUTE: return route_messages;
    case NETLINK_AUDIT: return audit_messages;
    case NETLINK_SOCK_DIAG: return diagnosis_messages;
    case NETLINK_XFRM: return xfrm_messages;
    case NETLINK_SELINUX: return selinux_messages;
    case NETLINK_CRYPTO: return crypto_messages;
    case NETLINK_GENERIC: return generic_messages;
    default: return netlink_types;
  }
}

// The high flags differ between messages that make, delete and get. A type's name says which it does.
const Names& flags_for(int protocol, uint16_t type) {
  if (type < NLMSG_MIN_TYPE) return type == NLMSG_ERROR ? answer_flags : netlink_flags;
  if (protocol == NETLINK_SOCK_DIAG) return getting_flags;
  std::string_view name = types_for(protocol, type).find(type);
  if (protocol == NETLINK_ROUTE && name != "RTM_DELACTION") {
    return *std::array{&making_flags, &deleting_flags, &getting_flags, &netlink_flags}[type % 4];
  }
  if (protocol == NETLINK_NETFILTER) {
    const std::string_view part = netfilter_subsystems(type >> 8).name();
    if (part == "NFNL_SUBSYS_NFTABLES") name = nftables_messages(type & 0xff).name();
    if (part == "NFNL_SUBSYS_CTNETLINK") name = conntrack_messages(type & 0xff).name();
  }
  const auto has = [&](std::string_view word) { return name.find(word) != std::string_view::npos; };
  if (protocol == NETLINK_AUDIT) return netlink_flags;
  if (has("_GET") || protocol == NETLINK_ROUTE) return getting_flags;
  return has("_NEW") ? making_flags : has("_DEL") || has("_DESTROY") ? deleting_flags : netlink_flags;
}

bool error_cookie(Decoder& out, std::string_view bytes, Context&) {
  write_list<uint8_t>(out, bytes, [&](uint8_t byte, size_t) { out << byte; });
  return true;
}

constexpr auto error_values = std::to_array<Case<Value*>>({
    {"NLMSGERR_ATTR_MSG", text},
    {"NLMSGERR_ATTR_OFFS", number<4>},
    {"NLMSGERR_ATTR_COOKIE", error_cookie},
});

void write_netlink_message(Decoder& out, int protocol, const nlmsghdr& header, std::string_view body, int depth);

bool write_known_body(Decoder& out, int protocol, const nlmsghdr& header, std::string_view body) {
  const std::string_view type = types_for(protocol, header.nlmsg_type).find(header.nlmsg_type);
  if (protocol == NETLINK_ROUTE) return write_routing_body(out, type, body);
  return type == "SOCK_DIAG_BY_FAMILY" && write_diagnosis_body(out, (header.nlmsg_flags & NLM_F_REQUEST) != 0, body);
}

// It quotes the message that it answers, or just that one's header, and may go on to say what was wrong.
void write_answer(Decoder& out, int protocol, bool is_capped, std::string_view bytes, int depth) {
  const auto answer = load<nlmsgerr>(bytes);
  const size_t claimed =
      is_capped || answer.msg.nlmsg_len < sizeof answer.msg ? 0 : answer.msg.nlmsg_len - sizeof answer.msg;
  const std::string_view quoted = bytes.substr(sizeof answer, claimed),
                         rest = bytes.substr(sizeof answer + quoted.size());
  negated_error(out << (rest.empty() ? "" : "[") << "{error=", static_cast<uint32_t>(answer.error));
  write_netlink_message(out << ", msg=", protocol, answer.msg, quoted, depth + 1);
  out << '}';
  if (rest.empty()) return;
  Context context;
  write_attributes(out << ", ", rest, error_attributes, error_values, context);
  out << ']';
}

void write_netlink_message(Decoder& out, int protocol, const nlmsghdr& header, std::string_view body, int depth) {
  const uint16_t type = header.nlmsg_type;
  const Named named = types_for(protocol, type)(type);
  out << (body.empty() ? "" : "[") << "{nlmsg_len=" << header.nlmsg_len << ", nlmsg_type=";
  protocol == NETLINK_NETFILTER&& type >= NLMSG_MIN_TYPE ? write_netfilter_type(out, type) : void(out << named);
  out << ", nlmsg_flags=" << flags_for(protocol, type)(header.nlmsg_flags) << ", nlmsg_seq=" << header.nlmsg_seq
      << ", nlmsg_pid=" << Pid{static_cast<int>(header.nlmsg_pid)} << '}';
  if (body.empty()) return;
  out << ", ";
  if (type == NLMSG_ERROR && body.size() >= sizeof(nlmsgerr) && depth < deepest) {
    write_answer(out, protocol, (header.nlmsg_flags & NLM_F_CAPPED) != 0, body, depth);
  } else if (type == NLMSG_DONE && body.size() == sizeof(int)) {
    out << load<int>(body);
  } else if ((protocol != NETLINK_ROUTE && protocol != NETLINK_SOCK_DIAG) || type < NLMSG_MIN_TYPE) {
    out.binary(body);
  } else if (!write_known_body(out, protocol, header, body)) {
    out << "{family=" << families(load<uint8_t>(body));
    if (body.size() > 1) (out << ", data=").binary(body.substr(1));
    out << '}';
  }
  out << ']';
}

}  // namespace
}  // namespace netlink

void write_netlink_messages(Decoder& out, int protocol, std::string_view bytes) {
  netlink::write_records(out, bytes, &nlmsghdr::nlmsg_len, [&](const nlmsghdr& header, std::string_view body) {
    netlink::write_netlink_message(out, protocol, header, body, 0);
  });
}

void write_netlink_data(Decoder& out, int protocol, uint64_t address, uint64_t size) {
  constexpr uint64_t most = 1 << 20;
  if (protocol == NETLINK_KOBJECT_UEVENT || size > most || out.is_full() || out.hides_structures())
    return out.buffer(address, size);
  // Nothing below reads memory, so the view lasts.
  const auto bytes = out.read_bytes(address, size);
  bytes ? write_netlink_messages(out, protocol, *bytes) : void(out << Address(address));
  out.spend(size);
}

}  // namespace binsmith::trace::type
