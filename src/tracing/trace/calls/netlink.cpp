// Netlink's routing messages, as far as getaddrinfo needs: it asks for the machine's addresses.
#include <arpa/inet.h>
#include <linux/rtnetlink.h>

#include "trace/calls/constants.h"
#include "trace/calls/decoder.h"
#include "trace/calls/records.h"
#include "trace/calls/targets.h"
#include "trace/calls/types.h"

namespace binsmith::trace::type {
namespace {

const Names message_types = CHOICE("RTM_???", NLMSG_NOOP, NLMSG_ERROR, NLMSG_DONE, NLMSG_OVERRUN, RTM_NEWLINK,
                                   RTM_DELLINK, RTM_GETLINK, RTM_SETLINK, RTM_NEWADDR, RTM_DELADDR, RTM_GETADDR,
                                   RTM_NEWROUTE, RTM_DELROUTE, RTM_GETROUTE, RTM_NEWNEIGH, RTM_DELNEIGH, RTM_GETNEIGH);
const Names header_flags = FLAGS("NLM_F_???", NLM_F_REQUEST, NLM_F_MULTI, NLM_F_ACK, NLM_F_ECHO, NLM_F_DUMP_INTR,
                                 NLM_F_DUMP_FILTERED, NLM_F_DUMP);
const Names address_flags = FLAGS("IFA_F_???", IFA_F_SECONDARY, IFA_F_NODAD, IFA_F_OPTIMISTIC, IFA_F_DADFAILED,
                                  IFA_F_HOMEADDRESS, IFA_F_DEPRECATED, IFA_F_TENTATIVE, IFA_F_PERMANENT,
                                  IFA_F_MANAGETEMPADDR, IFA_F_NOPREFIXROUTE, IFA_F_MCAUTOJOIN, IFA_F_STABLE_PRIVACY);
const Names address_attributes =
    CHOICE("IFA_???", IFA_UNSPEC, IFA_ADDRESS, IFA_LOCAL, IFA_LABEL, IFA_BROADCAST, IFA_ANYCAST, IFA_CACHEINFO,
           IFA_MULTICAST, IFA_FLAGS, IFA_RT_PRIORITY, IFA_TARGET_NETNSID, IFA_PROTO);
const Names scopes = CHOICE("", RT_SCOPE_UNIVERSE, RT_SCOPE_SITE, RT_SCOPE_LINK, RT_SCOPE_HOST, RT_SCOPE_NOWHERE);

// Several records are in brackets, and one is not.
template <typename Header, typename Length>
void write_records(Decoder& out, std::string_view bytes, Length Header::* length, auto write_record) {
  Records records(bytes, NLMSG_ALIGNTO), ahead = records;
  const bool are_several = ahead.next(length) && ahead.next(length);
  Separator comma;
  out << (are_several ? "[" : "");
  for (size_t count = 0; const auto record = records.next(length); ++count) {
    out << comma();
    if (are_several && out.is_enough(count)) return void(out << "...]");
    write_record(record->header, record->body);
  }
  out << (are_several ? "]" : "");
}

void write_address_attribute(Decoder& out, int family, int kind, std::string_view body) {
  const bool is_host = kind == IFA_ADDRESS || kind == IFA_LOCAL || kind == IFA_BROADCAST;
  if (is_host && (family == AF_INET || family == AF_INET6)) {
    const auto host = load<in6_addr>(body);
    write_host(out << (family == AF_INET ? "inet_addr(" : "inet_pton(AF_INET6, "), family, &host);
    out << ')';
  } else if (kind == IFA_LABEL) {
    out << Quote{until_null(body)};
  } else if (kind == IFA_FLAGS) {
    out << address_flags(load<uint32_t>(body));
  } else if (kind == IFA_CACHEINFO) {
    const auto cache = load<ifa_cacheinfo>(body);
    out << "{ifa_prefered=" << cache.ifa_prefered << ", ifa_valid=" << cache.ifa_valid << ", cstamp=" << cache.cstamp
        << ", tstamp=" << cache.tstamp << '}';
  } else {
    out.binary(body);
  }
}

void write_address(Decoder& out, std::string_view body) {
  const auto address = load<ifaddrmsg>(body);
  out << "{ifa_family=" << families(address.ifa_family);
  if (body.size() < sizeof address) return void(out << ", ...}");
  out << ", ifa_prefixlen=" << address.ifa_prefixlen << ", ifa_flags=" << address_flags(address.ifa_flags)
      << ", ifa_scope=" << scopes(address.ifa_scope);
  write_interface(out << ", ifa_index=", address.ifa_index);
  out << (body.size() > sizeof address ? "}, " : "}");
  write_records(out, body.substr(sizeof address), &nlattr::nla_len, [&](const nlattr& header, std::string_view value) {
    out << "[{nla_len=" << header.nla_len << ", nla_type=" << address_attributes(header.nla_type) << "}, ";
    write_address_attribute(out, address.ifa_family, header.nla_type, value);
    out << ']';
  });
}

void write_body(Decoder& out, int kind, std::string_view body) {
  if (kind == NLMSG_DONE && body.size() == sizeof(int)) {
    out << load<int>(body);
  } else if (kind == RTM_NEWADDR || kind == RTM_DELADDR || kind == RTM_GETADDR) {
    write_address(out, body);
  } else if (kind == RTM_GETLINK && body.size() < sizeof(ifinfomsg)) {
    out << "{ifi_family=" << families(load<uint8_t>(body)) << ", ...}";
  } else {
    out.binary(body);
  }
}

}  // namespace

void write_netlink_data(Decoder& out, uint64_t address, uint64_t size) {
  constexpr uint64_t most = 1 << 20;
  const bool is_routing = out.netlink_protocol(static_cast<int>(out.registers[0])) == NETLINK_ROUTE;
  const auto bytes = is_routing && size <= most ? out.read_bytes(address, size) : std::nullopt;
  if (!bytes || !Records(*bytes, NLMSG_ALIGNTO).next(&nlmsghdr::nlmsg_len)) return out.buffer(address, size);
  write_records(out, *bytes, &nlmsghdr::nlmsg_len, [&](const nlmsghdr& header, std::string_view body) {
    out << (body.empty() ? "" : "[") << "{nlmsg_len=" << header.nlmsg_len
        << ", nlmsg_type=" << message_types(header.nlmsg_type) << ", nlmsg_flags=" << header_flags(header.nlmsg_flags)
        << ", nlmsg_seq=" << header.nlmsg_seq << ", nlmsg_pid=" << static_cast<int>(header.nlmsg_pid) << '}';
    if (body.empty()) return;
    write_body(out << ", ", header.nlmsg_type, body);
    out << ']';
  });
}

}  // namespace binsmith::trace::type
