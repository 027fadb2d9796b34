// Messages about addresses, routes, rules, neighbours and queues.
#include <sys/socket.h>

#include "trace/calls/netlink/attributes.h"

namespace binsmith::trace::type::netlink {
namespace {

constexpr auto address_header = std::to_array<Member>({{"ifa_family", 1, families},
                                                       {"ifa_prefixlen", 1},
                                                       {"ifa_flags", 1, address_flags},
                                                       {"ifa_scope", 1, route_scopes},
                                                       {"ifa_index", 4, interface}});
constexpr auto address_times =
    std::to_array<Member>({{"ifa_prefered", 4}, {"ifa_valid", 4}, {"cstamp", 4}, {"tstamp", 4}});

constexpr auto address_values = std::to_array<Case<Value*>>({
    {"IFA_ADDRESS IFA_LOCAL IFA_BROADCAST IFA_ANYCAST IFA_MULTICAST", host},
    {"IFA_LABEL", text},
    {"IFA_CACHEINFO", record<address_times>},
    {"IFA_FLAGS", number<4, address_flags>},
    {"IFA_RT_PRIORITY", number<4>},
    {"IFA_TARGET_NETNSID", number<4, i32>},
});

constexpr auto route_header = std::to_array<Member>({{"rtm_family", 1, families},
                                                     {"rtm_dst_len", 1},
                                                     {"rtm_src_len", 1},
                                                     {"rtm_tos", 1, service_flags},
                                                     {"rtm_table", 1, route_tables},
                                                     {"rtm_protocol", 1, route_protocols},
                                                     {"rtm_scope", 1, route_scopes},
                                                     {"rtm_type", 1, route_kinds},
                                                     {"rtm_flags", 4, route_flags}});
constexpr auto route_times = std::to_array<Member>({{"rta_clntref", 4},
                                                    {"rta_lastuse", 4},
                                                    {"rta_expires", 4},
                                                    {"rta_error", 4},
                                                    {"rta_used", 4},
                                                    {"rta_id", 4, hex},
                                                    {"rta_ts", 4},
                                                    {"rta_tsage", 4}});
constexpr auto forwarding_counts =
    std::to_array<Member>({{"mfcs_packets", 8}, {"mfcs_bytes", 8}, {"mfcs_wrong_if", 8}});

constexpr auto metric_values = std::to_array<Case<Value*>>({
    {"RTAX_LOCK RTAX_MTU RTAX_WINDOW RTAX_RTT RTAX_RTTVAR RTAX_SSTHRESH RTAX_CWND RTAX_ADVMSS RTAX_REORDERING "
     "RTAX_HOPLIMIT RTAX_INITCWND RTAX_FEATURES RTAX_RTO_MIN RTAX_INITRWND RTAX_QUICKACK",
     number<4>},
    {"RTAX_CC_ALGO", text},
});

bool gateway_of_family(Decoder& out, std::string_view bytes, Context&) {
  if (bytes.size() < sizeof(sa_family_t)) return false;
  const auto family = load<sa_family_t>(bytes);
  out << "{rtvia_family=" << families(family);
  if (bytes.size() > sizeof family) write_host(out << ", ", family, bytes.substr(sizeof family), "rtvia_addr");
  out << '}';
  return true;
}

Value next_hops;

constexpr auto route_values = std::to_array<Case<Value*>>({
    {"RTA_DST RTA_SRC RTA_GATEWAY RTA_PREFSRC RTA_NEWDST", host},
    {"RTA_IIF RTA_OIF", number<4, interface>},
    {"RTA_PRIORITY RTA_PROTOINFO RTA_FLOW RTA_MP_ALGO RTA_MARK RTA_UID", number<4>},
    {"RTA_PREF RTA_TTL_PROPAGATE RTA_IP_PROTO", number<1>},
    {"RTA_SPORT RTA_DPORT", number<2>},
    {"RTA_EXPIRES", number<8>},
    {"RTA_TABLE", number<4, route_tables>},
    {"RTA_ENCAP_TYPE", number<2, encapsulations>},
    {"RTA_METRICS", nested<route_metrics, metric_values>},
    {"RTA_MULTIPATH", next_hops},
    {"RTA_CACHEINFO", record<route_times>},
    {"RTA_MFC_STATS", record<forwarding_counts>},
    {"RTA_VIA", gateway_of_family},
});

bool next_hops(Decoder& out, std::string_view bytes, Context& context) {
  struct Hop {
    uint16_t length;
    uint8_t state, weight;
    uint32_t index;
  };
  write_records(out, bytes, &Hop::length, [&](const Hop& hop, std::string_view body) {
    out << (body.empty() ? "" : "[") << "{rtnh_len=" << hop.length << ", rtnh_flags=" << hop_flags(hop.state)
        << ", rtnh_hops=" << hop.weight;
    interface(out << ", rtnh_ifindex=", hop.index);
    out << '}';
    if (body.empty()) return;
    write_attributes(out << ", ", body, route_attributes, route_values, context);
    out << ']';
  });
  return true;
}

void rule_table(Decoder& out, uint64_t value) {
  out << route_tables(value) << (route_tables(value).name().empty() && !out.is_raw() ? " /* RT_TABLE_??? */" : "");
}

constexpr auto rule_header = std::to_array<Member>({{"family", 1, families},
                                                    {"dst_len", 1},
                                                    {"src_len", 1},
                                                    {"tos", 1, service_flags},
                                                    {"table", 1, rule_table},
                                                    {"", 1},
                                                    {"", 1},
                                                    {"action", 1, rule_actions},
                                                    {"flags", 4, rule_flags}});
constexpr auto user_range = std::to_array<Member>({{"start", 4}, {"end", 4}});
constexpr auto port_range = std::to_array<Member>({{"start", 2}, {"end", 2}});

constexpr auto rule_values = std::to_array<Case<Value*>>({
    {"FRA_DST FRA_SRC", host},
    {"FRA_IIFNAME FRA_OIFNAME", text},
    {"FRA_GOTO FRA_PRIORITY FRA_FWMARK FRA_FLOW FRA_SUPPRESS_IFGROUP FRA_SUPPRESS_PREFIXLEN FRA_FWMASK", number<4>},
    {"FRA_L3MDEV FRA_DSCP", number<1>},
    {"FRA_TABLE", number<4, route_tables>},
    {"FRA_PROTOCOL", number<1, route_protocols>},
    {"FRA_IP_PROTO", number<1, ip_protocols>},
    {"FRA_UID_RANGE", record<user_range>},
    {"FRA_SPORT_RANGE FRA_DPORT_RANGE", record<port_range>},
});

constexpr auto neighbour_header = std::to_array<Member>({{"ndm_family", 1, families},
                                                         {"ndm_ifindex", 4, interface},
                                                         {"ndm_state", 2, neighbour_states},
                                                         {"ndm_flags", 1, neighbour_flags},
                                                         {"ndm_type", 1, route_kinds}});
constexpr auto neighbour_times =
    std::to_array<Member>({{"ndm_confirmed", 4}, {"ndm_used", 4}, {"ndm_updated", 4}, {"ndm_refcnt", 4}});

constexpr auto neighbour_values = std::to_array<Case<Value*>>({
    {"NDA_DST", host},
    {"NDA_LLADDR", link_address},
    {"NDA_CACHEINFO", record<neighbour_times>},
    {"NDA_PROBES NDA_VNI NDA_LINK_NETNSID NDA_SRC_VNI NDA_NH_ID", number<4>},
    {"NDA_VLAN", number<2>},
    {"NDA_PORT", number<2, port>},
    {"NDA_IFINDEX NDA_MASTER", number<4, interface>},
    {"NDA_PROTOCOL", number<1, ip_protocols>},
    {"NDA_NDM_STATE_MASK", number<2, neighbour_states>},
    {"NDA_NDM_FLAGS_MASK", number<1, neighbour_flags>},
});

constexpr auto traffic_header = std::to_array<Member>({{"tcm_family", 1, families},
                                                       {"tcm_ifindex", 4, interface},
                                                       {"tcm_handle", 4},
                                                       {"tcm_parent", 4},
                                                       {"tcm_info", 4}});
constexpr auto traffic_counts = std::to_array<Member>({{"bytes", 8},
                                                       {"packets", 4},
                                                       {"drops", 4},
                                                       {"overlimits", 4},
                                                       {"bps", 4},
                                                       {"pps", 4},
                                                       {"qlen", 4},
                                                       {"backlog", 4}});

constexpr auto traffic_values = std::to_array<Case<Value*>>({
    {"TCA_KIND", text},
    {"TCA_STATS", record<traffic_counts>},
    {"TCA_FCNT TCA_CHAIN TCA_INGRESS_BLOCK TCA_EGRESS_BLOCK", number<4>},
    {"TCA_HW_OFFLOAD", number<1>},
});

}  // namespace

bool write_routing_body(Decoder& out, std::string_view type, std::string_view bytes) {
  // After "RTM_NEW", "RTM_DEL", "RTM_GET" or "RTM_SET".
  const std::string_view subject = type.substr(std::min(type.size(), std::string_view("RTM_NEW").size()));
  if (subject == "LINK" || (type == "RTM_GETNEIGH" && load<uint8_t>(bytes) == AF_BRIDGE)) {
    write_link(out, bytes);
  } else if (has_word("ADDR MULTICAST ANYCAST", subject)) {
    write_body(out, bytes, address_header, address_attributes, address_values);
  } else if (subject == "ROUTE") {
    write_body(out, bytes, route_header, route_attributes, route_values);
  } else if (subject == "RULE") {
    write_body(out, bytes, rule_header, rule_attributes, rule_values);
  } else if (subject == "NEIGH") {
    write_body(out, bytes, neighbour_header, neighbour_attributes, neighbour_values);
  } else if (has_word("QDISC TCLASS TFILTER CHAIN", subject)) {
    write_body(out, bytes, traffic_header, traffic_attributes, traffic_values);
  } else {
    return false;
  }
  return true;
}

}  // namespace binsmith::trace::type::netlink
