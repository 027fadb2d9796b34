// Messages about network interfaces, as getifaddrs and `ip link` exchange them.
#include <sys/socket.h>

#include "base/text.h"
#include "trace/calls/netlink/attributes.h"

namespace binsmith::trace::type::netlink {
namespace {

// The kernel has added one to each edition at the end: rx_nohandler to both, and the last only to the wide one.
template <typename Counter>
bool link_counters(Decoder& out, std::string_view bytes, Context&) {
  constexpr std::string_view names =
      "rx_packets tx_packets rx_bytes tx_bytes rx_errors tx_errors rx_dropped tx_dropped multicast collisions "
      "rx_length_errors rx_over_errors rx_crc_errors rx_frame_errors rx_fifo_errors rx_missed_errors tx_aborted_errors "
      "tx_carrier_errors tx_fifo_errors tx_heartbeat_errors tx_window_errors rx_compressed tx_compressed rx_nohandler "
      "rx_otherhost_dropped";
  constexpr size_t fewest = 23, most = sizeof(Counter) == 8 ? 25 : 24;
  bytes = bytes.substr(0, most * sizeof(Counter));
  if (bytes.size() < fewest * sizeof(Counter) || bytes.size() % sizeof(Counter) != 0) return false;
  Separator comma;
  out << '{';
  for (const std::string_view name : split(names, " ")) {
    if (bytes.empty()) break;
    out << comma() << name << '=' << load<Counter>(bytes);
    bytes.remove_prefix(sizeof(Counter));
  }
  out << '}';
  return true;
}

// "[[DEVCONF_FORWARDING]=0, [DEVCONF_HOPLIMIT]=64]"
template <typename Item, const Names& indices>
bool indexed(Decoder& out, std::string_view bytes, Context&) {
  if (bytes.size() < sizeof(Item)) return false;
  write_list<Item>(out, bytes, [&](Item item, size_t index) { out << '[' << indices(index) << "]=" << item; });
  return true;
}

bool ticks(Decoder& out, std::string_view bytes, Context&) {
  if (bytes.size() > sizeof(clock_t)) return false;
  write_ticks(out, load<clock_t>(bytes));
  return true;
}

void bridge_priority(Decoder& out, std::string_view bytes) {
  write_list<uint8_t>(out, bytes, [&](uint8_t byte, size_t) { out << byte; });
}

void vlan_protocol(Decoder& out, uint64_t value) {
  out << "htons(" << ethernet_protocols((value >> 8 | value << 8) & 0xffff) << ')';
}

constexpr auto bridge_id = std::to_array<Member>({{"prio", 2, bridge_priority}, {"addr", 6, hardware_address}});
constexpr auto device_map = std::to_array<Member>(
    {{"mem_start", 8, hex}, {"mem_end", 8, hex}, {"base_addr", 8, hex}, {"irq", 2}, {"dma", 1}, {"port", 1}});
constexpr auto inet6_times =
    std::to_array<Member>({{"max_reasm_len", 4}, {"tstamp", 4}, {"reachable_time", 4}, {"retrans_time", 4}});

constexpr auto inet_values = std::to_array<Case<Value*>>({{"IFLA_INET_CONF", indexed<int, inet_settings>}});

constexpr auto inet6_values = std::to_array<Case<Value*>>({
    {"IFLA_INET6_FLAGS", number<4, inet6_flags>},
    {"IFLA_INET6_CONF", indexed<int, inet6_settings>},
    {"IFLA_INET6_STATS", indexed<uint64_t, inet6_counters>},
    {"IFLA_INET6_ICMP6STATS", indexed<uint64_t, icmp6_counters>},
    {"IFLA_INET6_CACHEINFO", record<inet6_times>},
    {"IFLA_INET6_TOKEN", host6},
    {"IFLA_INET6_ADDR_GEN_MODE", number<1, address_generators>},
    {"IFLA_INET6_RA_MTU", number<4>},
});

constexpr auto family_values = std::to_array<Case<Value*>>({
    {"AF_INET", nested<inet_attributes, inet_values>},
    {"AF_INET6", nested<inet6_attributes, inet6_values>},
});

constexpr auto bridge_values = std::to_array<Case<Value*>>({
    {"IFLA_BR_FORWARD_DELAY IFLA_BR_HELLO_TIME IFLA_BR_MAX_AGE IFLA_BR_AGEING_TIME IFLA_BR_HELLO_TIMER "
     "IFLA_BR_TCN_TIMER "
     "IFLA_BR_TOPOLOGY_CHANGE_TIMER IFLA_BR_GC_TIMER IFLA_BR_MCAST_LAST_MEMBER_INTVL IFLA_BR_MCAST_MEMBERSHIP_INTVL "
     "IFLA_BR_MCAST_QUERIER_INTVL IFLA_BR_MCAST_QUERY_INTVL IFLA_BR_MCAST_QUERY_RESPONSE_INTVL "
     "IFLA_BR_MCAST_STARTUP_QUERY_INTVL",
     ticks},
    {"IFLA_BR_STP_STATE IFLA_BR_ROOT_PATH_COST IFLA_BR_MCAST_HASH_ELASTICITY IFLA_BR_MCAST_HASH_MAX "
     "IFLA_BR_MCAST_LAST_MEMBER_CNT IFLA_BR_MCAST_STARTUP_QUERY_CNT IFLA_BR_FDB_N_LEARNED IFLA_BR_FDB_MAX_LEARNED",
     number<4>},
    {"IFLA_BR_PRIORITY IFLA_BR_ROOT_PORT IFLA_BR_VLAN_DEFAULT_PVID", number<2>},
    {"IFLA_BR_VLAN_FILTERING IFLA_BR_TOPOLOGY_CHANGE IFLA_BR_TOPOLOGY_CHANGE_DETECTED IFLA_BR_MCAST_ROUTER "
     "IFLA_BR_MCAST_SNOOPING IFLA_BR_MCAST_QUERY_USE_IFADDR IFLA_BR_MCAST_QUERIER IFLA_BR_NF_CALL_IPTABLES "
     "IFLA_BR_NF_CALL_IP6TABLES IFLA_BR_NF_CALL_ARPTABLES IFLA_BR_VLAN_STATS_ENABLED IFLA_BR_MCAST_STATS_ENABLED "
     "IFLA_BR_MCAST_IGMP_VERSION IFLA_BR_MCAST_MLD_VERSION IFLA_BR_VLAN_STATS_PER_PORT",
     number<1>},
    {"IFLA_BR_VLAN_PROTOCOL", number<2, vlan_protocol>},
    {"IFLA_BR_GROUP_FWD_MASK", number<2, hex>},
    {"IFLA_BR_ROOT_ID IFLA_BR_BRIDGE_ID", record<bridge_id>},
    {"IFLA_BR_GROUP_ADDR", link_address},
});

constexpr auto bridge_port_values = std::to_array<Case<Value*>>({
    {"IFLA_BRPORT_STATE IFLA_BRPORT_MODE IFLA_BRPORT_GUARD IFLA_BRPORT_PROTECT IFLA_BRPORT_FAST_LEAVE "
     "IFLA_BRPORT_LEARNING "
     "IFLA_BRPORT_UNICAST_FLOOD IFLA_BRPORT_PROXYARP IFLA_BRPORT_LEARNING_SYNC IFLA_BRPORT_PROXYARP_WIFI "
     "IFLA_BRPORT_TOPOLOGY_CHANGE_ACK IFLA_BRPORT_CONFIG_PENDING IFLA_BRPORT_MULTICAST_ROUTER IFLA_BRPORT_MCAST_FLOOD "
     "IFLA_BRPORT_MCAST_TO_UCAST IFLA_BRPORT_VLAN_TUNNEL IFLA_BRPORT_BCAST_FLOOD IFLA_BRPORT_NEIGH_SUPPRESS "
     "IFLA_BRPORT_ISOLATED IFLA_BRPORT_MRP_RING_OPEN IFLA_BRPORT_MRP_IN_OPEN IFLA_BRPORT_LOCKED IFLA_BRPORT_MAB "
     "IFLA_BRPORT_NEIGH_VLAN_SUPPRESS",
     number<1>},
    {"IFLA_BRPORT_PRIORITY IFLA_BRPORT_DESIGNATED_PORT IFLA_BRPORT_DESIGNATED_COST IFLA_BRPORT_ID IFLA_BRPORT_NO",
     number<2>},
    {"IFLA_BRPORT_COST IFLA_BRPORT_MCAST_EHT_HOSTS_LIMIT IFLA_BRPORT_MCAST_EHT_HOSTS_CNT IFLA_BRPORT_MCAST_N_GROUPS "
     "IFLA_BRPORT_MCAST_MAX_GROUPS IFLA_BRPORT_BACKUP_NHID",
     number<4>},
    {"IFLA_BRPORT_MESSAGE_AGE_TIMER IFLA_BRPORT_FORWARD_DELAY_TIMER IFLA_BRPORT_HOLD_TIMER", ticks},
    {"IFLA_BRPORT_ROOT_ID IFLA_BRPORT_BRIDGE_ID", record<bridge_id>},
    {"IFLA_BRPORT_GROUP_FWD_MASK", number<2, hex>},
    {"IFLA_BRPORT_BACKUP_PORT", number<4, interface>},
});

constexpr auto tunnel_values = std::to_array<Case<Value*>>({
    {"IFLA_TUN_OWNER IFLA_TUN_GROUP", number<4, id>},
    {"IFLA_TUN_TYPE", number<1, tunnel_kinds>},
    {"IFLA_TUN_PI IFLA_TUN_VNET_HDR IFLA_TUN_PERSIST IFLA_TUN_MULTI_QUEUE", number<1>},
    {"IFLA_TUN_NUM_QUEUES IFLA_TUN_NUM_DISABLED_QUEUES", number<4>},
});

// The name of a kind says what the data after it is.
template <std::string_view Context::* kind>
bool kind_name(Decoder& out, std::string_view bytes, Context& context) {
  context.*kind = until_null(bytes);
  const std::string_view shown = (context.*kind).substr(0, out.style.string_limit);
  out << Quote{shown} << (shown.size() < (context.*kind).size() || shown.size() == bytes.size() ? "..." : "");
  return true;
}

bool kind_data(Decoder& out, std::string_view bytes, Context& context) {
  if (context.link_kind == "bridge") return nested<bridge_attributes, bridge_values>(out, bytes, context);
  return context.link_kind == "tun" && nested<tunnel_attributes, tunnel_values>(out, bytes, context);
}

bool master_data(Decoder& out, std::string_view bytes, Context& context) {
  return context.master_kind == "bridge" && nested<bridge_port_attributes, bridge_port_values>(out, bytes, context);
}

bool protocol_data(Decoder& out, std::string_view bytes, Context& context) {
  if (context.family == AF_BRIDGE) return nested<bridge_port_attributes, bridge_port_values>(out, bytes, context);
  return context.family == AF_INET6 && nested<inet6_attributes, inet6_values>(out, bytes, context);
}

bool family_data(Decoder& out, std::string_view bytes, Context& context) {
  return context.family != AF_BRIDGE && nested<families, family_values>(out, bytes, context);
}

constexpr auto kind_values = std::to_array<Case<Value*>>({
    {"IFLA_INFO_KIND", kind_name<&Context::link_kind>},
    {"IFLA_INFO_DATA", kind_data},
    {"IFLA_INFO_SLAVE_KIND", kind_name<&Context::master_kind>},
    {"IFLA_INFO_SLAVE_DATA", master_data},
});

constexpr auto xdp_values = std::to_array<Case<Value*>>({
    {"IFLA_XDP_FD IFLA_XDP_EXPECTED_FD", number<4, fd>},
    {"IFLA_XDP_ATTACHED", number<1, xdp_attachments>},
    {"IFLA_XDP_FLAGS", number<4, xdp_flags>},
    {"IFLA_XDP_PROG_ID IFLA_XDP_DRV_PROG_ID IFLA_XDP_SKB_PROG_ID IFLA_XDP_HW_PROG_ID", number<4>},
});

constexpr auto property_values = std::to_array<Case<Value*>>({{"IFLA_ALT_IFNAME", text}});

constexpr auto link_values = std::to_array<Case<Value*>>({
    {"IFLA_IFNAME IFLA_QDISC IFLA_IFALIAS IFLA_PHYS_PORT_NAME IFLA_ALT_IFNAME IFLA_PARENT_DEV_NAME "
     "IFLA_PARENT_DEV_BUS_NAME",
     text},
    {"IFLA_MTU IFLA_LINK IFLA_MASTER IFLA_TXQLEN IFLA_WEIGHT IFLA_NET_NS_PID IFLA_NUM_VF IFLA_GROUP IFLA_PROMISCUITY "
     "IFLA_NUM_TX_QUEUES IFLA_NUM_RX_QUEUES IFLA_CARRIER_CHANGES IFLA_GSO_MAX_SEGS IFLA_GSO_MAX_SIZE "
     "IFLA_CARRIER_UP_COUNT "
     "IFLA_CARRIER_DOWN_COUNT IFLA_MIN_MTU IFLA_MAX_MTU IFLA_GRO_MAX_SIZE IFLA_TSO_MAX_SIZE IFLA_TSO_MAX_SEGS "
     "IFLA_ALLMULTI "
     "IFLA_GSO_IPV4_MAX_SIZE IFLA_GRO_IPV4_MAX_SIZE",
     number<4>},
    {"IFLA_HEADROOM IFLA_TAILROOM", number<2>},
    {"IFLA_OPERSTATE IFLA_LINKMODE IFLA_CARRIER IFLA_PROTO_DOWN IFLA_NETNS_IMMUTABLE", number<1>},
    {"IFLA_LINK_NETNSID IFLA_NEW_NETNSID IFLA_IF_NETNSID", number<4, i32>},
    {"IFLA_ADDRESS IFLA_BROADCAST IFLA_PERM_ADDRESS", link_address},
    {"IFLA_STATS", link_counters<uint32_t>},
    {"IFLA_STATS64", link_counters<uint64_t>},
    {"IFLA_MAP", record<device_map>},
    {"IFLA_LINKINFO", nested<link_kind_attributes, kind_values>},
    {"IFLA_PROTINFO", protocol_data},
    {"IFLA_AF_SPEC", family_data},
    {"IFLA_XDP", nested<xdp_attributes, xdp_values>},
    {"IFLA_PROP_LIST", nested<link_attributes, property_values>},
    {"IFLA_NET_NS_FD", number<4, fd>},
    {"IFLA_NEW_IFINDEX", number<4, interface>},
    {"IFLA_EXT_MASK", number<4, link_filters>},
    {"IFLA_EVENT", number<4, link_events>},
});

constexpr auto link_header = std::to_array<Member>({{"ifi_family", 1, families},
                                                    {"ifi_type", 2, hardware_types},
                                                    {"ifi_index", 4, interface},
                                                    {"ifi_flags", 4, interface_flags},
                                                    {"ifi_change", 4, hex}});

}  // namespace

void write_link(Decoder& out, std::string_view bytes) {
  write_body(out, bytes, link_header, link_attributes, link_values);
}

}  // namespace binsmith::trace::type::netlink
