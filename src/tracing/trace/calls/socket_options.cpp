// getsockopt and setsockopt.
#include <netinet/in.h>

#include <bit>

#include "trace/calls/constants.h"
#include "trace/calls/layout.h"

namespace binsmith::trace::type {
namespace {

struct OptionLevel {
  const Names* options;
  const Names* set_only = nullptr;  // Some numbers mean one thing to setsockopt and another to getsockopt.
  const Names* got_only = nullptr;
};

constexpr auto option_levels = std::to_array<Case<OptionLevel>>({
    {"SOL_SOCKET", {&socket_options, nullptr, &got_socket_options}},
    {"SOL_TCP", {&tcp_options}},
    {"SOL_IP", {&ip_options, &set_ip_options, &got_ip_options}},
    {"SOL_IPV6", {&ipv6_options, &set_ipv6_options, &got_ipv6_options}},
    {"SOL_UDP", {&udp_options}},
    {"SOL_NETLINK", {&netlink_options}},
    {"SOL_RAW", {&raw_options}},
    {"SOL_PACKET", {&packet_options}},
    {"SOL_SCTP", {&sctp_options}},
    {"SOL_TLS", {&tls_options}},
    {"SOL_ALG", {&alg_options}},
    {"SOL_XDP", {&xdp_options}},
});

// Null if the level has no names.
const Names* names_of_option(const Decoder& call) {
  const auto* level = case_for<OptionLevel>(option_levels, socket_levels(call.registers[1]).name());
  if (level == nullptr) return nullptr;
  const Names* own = call.syscall->name == "getsockopt" ? level->got_only : level->set_only;
  return own != nullptr && !(*own)(call.registers[2]).name().empty() ? own : level->options;
}

// `size` is above zero for an option that was got. For one that is set, it may be anything.
using OptionWriter = void(Decoder& out, uint64_t address, int size);

// What is too short for its type: the kernel refuses it if it is set, and gives a part if it is got.
void write_short_option(Decoder& out, uint64_t address, int size) {
  out.has_returned ? out.buffer(address, static_cast<uint64_t>(size), true) : void(out << Address(address));
}

template <Writer& writer>
void number_option(Decoder& out, uint64_t address, int size) {
  if (size < int{sizeof(int)}) return write_short_option(out, address, size);
  if (const auto number = out.fetch<uint32_t>(address)) {
    writer(out << '[', *number);
    out << ']';
  }
}

// A member that the kernel cut short is shown as bytes.
template <const auto& layout>
void struct_option(Decoder& out, uint64_t address, int size) {
  const size_t whole = size_of(layout);
  if (size < 0 || (!out.has_returned && std::cmp_less(size, whole))) return void(out << Address(address));
  const auto copy = fetch_bytes(out, address, std::min(static_cast<size_t>(size), whole));
  if (!copy) return;
  const size_t count = copy->size() / sizeof(int), cut_at = count * sizeof(int);
  write_members(out << '{', std::string_view(*copy).substr(0, cut_at), layout);
  if (cut_at < copy->size()) {
    out << (count > 0 ? ", " : "") << layout[std::min(count, layout.size() - 1)].name << '='
        << Quote{std::string_view(*copy).substr(cut_at), true};
  }
  out << '}';
}

void rehashing(Decoder& out, uint64_t value) { out << rehashings(value); }

void attached_filter(Decoder& out, uint64_t address, int size) {
  size == 2 * sizeof(uint64_t) ? socket_program_at(out, address) : void(out << Address(address));
}

// The kernel counts this one in instructions.
void filter_got(Decoder& out, uint64_t address, int size) {
  size <= UINT16_MAX ? write_socket_filter(out, address, static_cast<uint16_t>(size)) : void(out << Address(address));
}

void inet6_membership(Decoder& out, uint64_t address, int size) {
  if (size < int{sizeof(ipv6_mreq)}) return void(out << Address(address));
  if (const auto copy = fetch_bytes(out, address, sizeof(ipv6_mreq))) {
    write_host(out << '{', AF_INET6, std::string_view(*copy).substr(0, sizeof(in6_addr)), "ipv6mr_multiaddr");
    interface(out << ", ipv6mr_interface=", load<ipv6_mreq>(*copy).ipv6mr_interface);
    out << '}';
  }
}

void packet_membership(Decoder& out, uint64_t address, int size) {
  struct Request {
    uint32_t index;
    uint16_t kind, length;
    std::array<char, 8> link;
  };
  if (size != sizeof(Request)) return void(out << Address(address));
  if (const auto given = out.fetch<Request>(address)) {
    interface(out << "{mr_ifindex=", given->index);
    out << ", mr_type=" << packet_memberships(given->kind) << ", mr_alen=" << given->length << ", mr_address=";
    hardware_address(out, {given->link.data(), std::min<size_t>(given->length, given->link.size())});
    out << '}';
  }
}

// Like a set of signals, it is written as what it lacks if that is shorter. Its bits mark what is not let through.
void icmp_filter(Decoder& out, uint64_t address, int size) {
  if (size <= 0) return void(out << Address(address));
  const auto copy = fetch_bytes(out, address, std::min(static_cast<size_t>(size), sizeof(uint32_t)));
  if (!copy) return;
  const auto blocked = load<uint32_t>(*copy);
  const bool is_inverted = std::popcount(blocked) > 16;
  uint32_t shown = is_inverted ? ~blocked : blocked;
  Separator space(" ");
  out << (is_inverted ? "~[" : "[");
  for (; shown != 0; shown &= shown - 1) {
    const Named kind = icmp_types(std::countr_zero(shown));
    kind.name().empty() ? out << space() << kind.value : out << space() << kind;
  }
  out << ']';
}

void netlink_memberships(Decoder& out, uint64_t address, int size) {
  out.array<uint32_t>(address, static_cast<size_t>(size) / sizeof(uint32_t), [&](uint32_t bits) { out << bits; });
}

constexpr auto linger_members = std::to_array<Member>({{"l_onoff", 4, i32}, {"l_linger", 4, i32}});
constexpr auto peer_members = std::to_array<Member>({{"pid", 4, pid}, {"uid", 4, id}, {"gid", 4, id}});
constexpr auto inet_membership =
    std::to_array<Member>({{"imr_multiaddr", 4, inet_part}, {"imr_interface", 4, inet_part}});
constexpr auto group_membership =
    std::to_array<Member>({{"gr_interface", 4, interface}, {"", 4}, {"gr_group", 128, sockaddr_part}});
constexpr auto packet_ring =
    std::to_array<Member>({{"tp_block_size", 4}, {"tp_block_nr", 4}, {"tp_frame_size", 4}, {"tp_frame_nr", 4}});
constexpr auto packet_counts = std::to_array<Member>({{"tp_packets", 4}, {"tp_drops", 4}, {"tp_freeze_q_cnt", 4}});

constexpr auto option_writers = std::to_array<Case<OptionWriter*>>({
    {"SO_DEBUG SO_REUSEADDR SO_DONTROUTE SO_BROADCAST SO_SNDBUF SO_RCVBUF SO_KEEPALIVE SO_OOBINLINE SO_NO_CHECK "
     "SO_PRIORITY SO_BSDCOMPAT SO_REUSEPORT SO_PASSCRED SO_RCVLOWAT SO_SNDLOWAT SO_DETACH_FILTER SO_TIMESTAMP_OLD "
     "SO_ACCEPTCONN SO_SNDBUFFORCE SO_RCVBUFFORCE SO_PASSSEC SO_TIMESTAMPNS_OLD SO_MARK SO_TIMESTAMPING_OLD "
     "SO_RXQ_OVFL "
     "SO_WIFI_STATUS SO_PEEK_OFF SO_NOFCS SO_LOCK_FILTER SO_SELECT_ERR_QUEUE SO_BUSY_POLL SO_INCOMING_CPU "
     "SO_CNX_ADVICE "
     "SO_INCOMING_NAPI_ID SO_ZEROCOPY SO_TIMESTAMP_NEW SO_TIMESTAMPNS_NEW SO_TIMESTAMPING_NEW SO_DETACH_REUSEPORT_BPF "
     "SO_PREFER_BUSY_POLL SO_BUSY_POLL_BUDGET SO_RESERVE_MEM SO_RCVMARK SO_PASSPIDFD SO_RCVPRIORITY SO_PASSRIGHTS "
     "SO_INQ",
     number_option<i32>},
    {"SO_LINGER", struct_option<linger_members>},
    {"SO_TXREHASH", number_option<rehashing>},
});
constexpr auto set_option_writers = std::to_array<Case<OptionWriter*>>({
    {"SO_ATTACH_FILTER SO_ATTACH_REUSEPORT_CBPF", attached_filter},
    {"IP_ADD_MEMBERSHIP IP_DROP_MEMBERSHIP", struct_option<inet_membership>},
    {"IPV6_ADD_MEMBERSHIP IPV6_DROP_MEMBERSHIP IPV6_JOIN_ANYCAST IPV6_LEAVE_ANYCAST", inet6_membership},
    {"MCAST_JOIN_GROUP MCAST_LEAVE_GROUP", struct_option<group_membership>},
    {"PACKET_RX_RING PACKET_TX_RING", struct_option<packet_ring>},
    {"PACKET_ADD_MEMBERSHIP PACKET_DROP_MEMBERSHIP", packet_membership},
    {"ICMP_FILTER", icmp_filter},
});
constexpr auto got_option_writers = std::to_array<Case<OptionWriter*>>({
    {"SO_ERROR", number_option<error_code>},
    {"SO_PEERCRED", struct_option<peer_members>},
    {"SO_PEERPIDFD", number_option<fd>},
    {"SO_GET_FILTER", filter_got},
    {"PACKET_STATISTICS", struct_option<packet_counts>},
    {"NETLINK_LIST_MEMBERSHIPS", netlink_memberships},
    {"ICMP_FILTER", icmp_filter},
});

void write_option(Decoder& out, uint64_t address, int size) {
  if (out.hides_structures() || (out.has_returned && size <= 0)) return void(out << Address(address));
  const Names* names = names_of_option(out);
  const std::string_view name = names != nullptr ? (*names)(out.registers[2]).name() : "";
  using Writers = std::span<const Case<OptionWriter*>>;
  for (const Writers writers :
       {out.has_returned ? Writers(got_option_writers) : set_option_writers, Writers(option_writers)}) {
    if (OptionWriter* const* found = case_for(writers, name)) return (*found)(out, address, size);
  }
  if (size == sizeof(int) || names == &netlink_options) return number_option<i32>(out, address, size);
  out.buffer(address, static_cast<uint64_t>(size));
}

}  // namespace

void option_name(Decoder& out, uint64_t value) {
  const Names* names = names_of_option(out);
  names != nullptr ? void(out << (*names)(value)) : u32(out, value);
}

void option_value(Decoder& out, uint64_t value) { write_option(out, value, static_cast<int>(out.next_argument())); }

// With the next argument, which points to the size.
void option_got(Decoder& out, uint64_t value) {
  const auto size = out.read<int>(out.next_argument());
  if (!size) return void(out << Address(value) << ", " << Address(out.next_argument()));
  if (out.waits_for_return()) return void(out.remembered = static_cast<uint32_t>(*size));
  const auto room = static_cast<int>(out.remembered);
  out.has_failed ? address(out, value) : write_option(out, value, std::min(room, *size));
  write_changed_size(out << ", ", room, *size);
}

}  // namespace binsmith::trace::type
