// Socket addresses.
#include <arpa/inet.h>
#include <net/if.h>
#include <sys/un.h>

#include "trace/calls/constants.h"
#include "trace/calls/layout.h"

namespace binsmith::trace::type {
namespace {

// A number in the network's order. With -X raw it is shown as its bytes.
template <typename Number>
void write_swapped(Decoder& out, Number number, std::string_view function, const Type& type) {
  const uint64_t value = sizeof number == 2 ? ntohs(static_cast<uint16_t>(number)) : ntohl(number);
  out.spell(Quote{{reinterpret_cast<const char*>(&number), sizeof number}, true}, [&] {
    (out << function << '(').write(type, value);
    out << ')';
  });
}

// Each of these is given the whole address, and at least as much of it as its row asks for.
void unix_address(Decoder& out, std::string_view bytes) {
  const std::string_view name = bytes.substr(sizeof(sa_family_t), sizeof(sockaddr_un::sun_path));
  name[0] == '\0' ? out << "sun_path=@" << Quote{name.substr(1)} : out << "sun_path=" << Quote{until_null(name)};
}

void inet_address(Decoder& out, std::string_view bytes) {
  port(out << "sin_port=", load<sockaddr_in>(bytes).sin_port);
  write_host(out << ", ", AF_INET, bytes.substr(offsetof(sockaddr_in, sin_addr), sizeof(in_addr)), "sin_addr");
}

void inet6_address(Decoder& out, std::string_view bytes) {
  const auto given = load<sockaddr_in6>(bytes);
  port(out << "sin6_port=", given.sin6_port);
  write_swapped(out << ", sin6_flowinfo=", given.sin6_flowinfo, "htonl", size);
  write_host(out << ", ", AF_INET6, bytes.substr(offsetof(sockaddr_in6, sin6_addr), sizeof(in6_addr)), "sin6_addr");
  if (bytes.size() <= offsetof(sockaddr_in6, sin6_scope_id)) return;
  const bool is_local = IN6_IS_ADDR_LINKLOCAL(&given.sin6_addr) || IN6_IS_ADDR_MC_LINKLOCAL(&given.sin6_addr);
  (is_local ? interface : u32)(out << ", sin6_scope_id=", given.sin6_scope_id);
}

void netlink_groups(Decoder& out, uint64_t value) {
  std::array<char, 16> text;
  std::snprintf(text.data(), text.size(), "%#08x", static_cast<uint32_t>(value));
  out << text.data();
}

void packet_address(Decoder& out, std::string_view bytes) {
  struct Link {
    uint16_t family, protocol;
    uint32_t index;
    uint16_t hardware;
    uint8_t direction, length;
  };
  const auto given = load<Link>(bytes);
  write_swapped(out << "sll_protocol=", given.protocol, "htons", ethernet_protocols);
  interface(out << ", sll_ifindex=", given.index);
  out << ", sll_hatype=" << hardware_types(given.hardware) << ", sll_pkttype=" << packet_types(given.direction)
      << ", sll_halen=" << given.length;
  if (given.length == 0) return;
  Separator comma;
  const std::string_view link = bytes.substr(sizeof given, given.length);
  out << ", sll_addr=[";
  for (const char c : link) {
    std::array<char, 8> text;
    std::snprintf(text.data(), text.size(), "%#02x", static_cast<uint8_t>(c));
    out << comma() << text.data();
  }
  out << (link.size() < given.length ? ", ...]" : "]");
}

constexpr auto netlink_members =
    std::to_array<Member>({{"", 2}, if_set({"nl_pad", 2, hex}), {"nl_pid", 4, pid}, {"nl_groups", 4, netlink_groups}});
constexpr auto algorithm_members = std::to_array<Member>({{"", 2},
                                                          {"salg_type", 14, text_part},
                                                          {"salg_feat", 4, commented<algorithm_flags>},
                                                          {"salg_mask", 4, commented<algorithm_flags>},
                                                          {"salg_name", 104, text_part}});

void vsock_address(Decoder& out, std::string_view bytes) {
  const auto [start, number, host, last] = load<std::array<uint32_t, 4>>(bytes);
  if (start >> 16 != 0) out << "svm_reserved1=" << Hex{start >> 16} << ", ";
  out << "svm_cid=" << vsock_hosts(host) << ", svm_port=" << vsock_ports(number)
      << ", svm_flags=" << vsock_flags(last & 0xff);
  if (last >> 8 != 0) out << ", svm_zero=" << Quote{bytes.substr(13, 3), true};
}

template <const auto& layout>
void members_of(Decoder& out, std::string_view bytes) {
  write_members(out, bytes, layout);
}

struct AddressForm {
  int family;
  size_t least_size;
  Part* write;
};

constexpr auto address_forms = std::to_array<AddressForm>({
    {AF_UNIX, 3, unix_address},
    {AF_INET, sizeof(sockaddr_in), inet_address},
    {AF_INET6, offsetof(sockaddr_in6, sin6_scope_id), inet6_address},
    {AF_NETLINK, 12, members_of<netlink_members>},
    {AF_PACKET, 12, packet_address},
    {AF_ALG, 25, members_of<algorithm_members>},
    {AF_VSOCK, 16, vsock_address},
});

}  // namespace

void port(Decoder& out, uint64_t value) { write_swapped(out, static_cast<uint16_t>(value), "htons", size); }

void interface(Decoder& out, uint64_t value) {
  const auto number = static_cast<uint32_t>(value);
  std::array<char, IF_NAMESIZE> name{};
  if (out.is_raw() || number == 0 || if_indextoname(number, name.data()) == nullptr) return void(out << number);
  out.spell(number, [&] { out << "if_nametoindex(" << Quote{until_null(name)} << ')'; });
}

void write_host(Decoder& out, int family, std::string_view bytes, std::string_view name) {
  const size_t width = family == AF_INET ? sizeof(in_addr) : family == AF_INET6 ? sizeof(in6_addr) : 0;
  const bool is_known = width != 0 && bytes.size() >= width;
  const bool is_named_last = is_known && family == AF_INET6 && out.notation == Style::Notation::abbreviated;
  if (!name.empty() && !is_named_last) out << name << '=';
  if (!is_known) return out.binary(bytes);
  out.spell(Quote{bytes, true}, [&] {
    std::array<char, INET6_ADDRSTRLEN> text{};
    const auto host = load<in6_addr>(bytes);
    inet_ntop(family, &host, text.data(), text.size());
    out << (family == AF_INET ? "inet_addr(" : "inet_pton(AF_INET6, ") << Quote{text.data()};
    if (!name.empty() && is_named_last) out << ", &" << name;
    out << ')';
  });
}

void inet_part(Decoder& out, std::string_view bytes) { write_host(out, AF_INET, bytes); }

void hardware_address(Decoder& out, std::string_view bytes) {
  out.spell(Quote{bytes, true}, [&] {
    constexpr std::string_view digits = "0123456789abcdef";
    Separator colon(":");
    for (const char c : bytes) out << colon() << digits[static_cast<uint8_t>(c) >> 4] << digits[c & 15];
  });
}

void sockaddr_part(Decoder& out, std::string_view bytes) {
  const auto family = load<sa_family_t>(bytes);
  out << "{sa_family=" << families(family);
  if (bytes.size() > sizeof family) {
    const auto form = std::ranges::find(address_forms, family, &AddressForm::family);
    form != address_forms.end() && bytes.size() >= form->least_size
        ? form->write(out << ", ", bytes.substr(0, sizeof(sockaddr_storage)))
        : void(out << ", sa_data=" << Quote{bytes.substr(sizeof family)});
  }
  out << '}';
}

void write_sockaddr(Decoder& out, uint64_t address, int size) {
  const size_t wanted = std::min(static_cast<size_t>(size), sizeof(sockaddr_storage));
  const auto bytes = size >= int{sizeof(sa_family_t)} ? out.read_bytes(address, wanted) : std::nullopt;
  bytes ? sockaddr_part(out, *bytes) : void(out << Address(address));
}

void write_changed_size(Decoder& out, int before, int after) {
  out << '[' << before;
  if (after != before) out << " => " << after;
  out << ']';
}

void sockaddr_at(Decoder& out, uint64_t value) { write_sockaddr(out, value, static_cast<int>(out.next_argument())); }

// With the next argument, which points to the size: the room for it before the call, and its own after.
void sockaddr_got(Decoder& out, uint64_t value) {
  const auto size = out.read<int>(out.next_argument());
  if (!size) return void(out << Address(value) << ", " << Address(out.next_argument()));
  if (out.waits_for_return()) return void(out.remembered = static_cast<uint32_t>(*size));
  const auto room = static_cast<int>(out.remembered);
  out.has_failed ? address(out, value) : write_sockaddr(out, value, std::min(room, *size));
  write_changed_size(out << ", ", room, *size);
}

}  // namespace binsmith::trace::type
