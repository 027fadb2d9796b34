// Socket addresses and messages.
#include <arpa/inet.h>
#include <linux/netlink.h>
#include <net/if.h>
#include <sys/un.h>

#include <climits>

#include "trace/calls/constants.h"
#include "trace/calls/decoder.h"
#include "trace/calls/records.h"
#include "trace/calls/types.h"

namespace binsmith::trace::type {
namespace {

// As cmsghdr, without the array of unknown size at its end.
struct ControlHeader {
  size_t size;
  int level, type;
};

void write_inet(Decoder& out, const sockaddr_in& address) {
  out << "sin_port=htons(" << ntohs(address.sin_port) << "), sin_addr=inet_addr(";
  write_host(out, AF_INET, &address.sin_addr);
  out << ')';
}

void write_inet6(Decoder& out, const sockaddr_in6& address, bool has_scope) {
  out << "sin6_port=htons(" << ntohs(address.sin6_port) << "), sin6_flowinfo=htonl(" << ntohl(address.sin6_flowinfo)
      << "), inet_pton(AF_INET6, ";
  write_host(out, AF_INET6, &address.sin6_addr);
  out << ", &sin6_addr)";
  if (!has_scope) return;
  out << ", sin6_scope_id=";
  const bool is_local = IN6_IS_ADDR_LINKLOCAL(&address.sin6_addr) || IN6_IS_ADDR_MC_LINKLOCAL(&address.sin6_addr);
  is_local ? write_interface(out, address.sin6_scope_id) : u32(out, address.sin6_scope_id);
}

void write_netlink(Decoder& out, const sockaddr_nl& address) {
  std::array<char, 16> groups;
  std::snprintf(groups.data(), groups.size(), "%#08x", address.nl_groups);
  out << "nl_pid=" << static_cast<int>(address.nl_pid) << ", nl_groups=" << groups.data();
}

void write_sockaddr(Decoder& out, uint64_t address, int size) {
  const size_t wanted = std::min(static_cast<size_t>(size), sizeof(sockaddr_storage));
  const auto bytes = size >= int{sizeof(sa_family_t)} ? out.read_bytes(address, wanted) : std::nullopt;
  if (!bytes) return void(out << Address(address));
  const auto family = load<sa_family_t>(*bytes);
  const std::string_view data = bytes->substr(sizeof family);
  out << "{sa_family=" << families(family) << (data.empty() ? "" : ", ");
  if (data.empty()) return void(out << '}');

  if (family == AF_UNIX) {
    const std::string_view path = data.substr(0, sizeof(sockaddr_un::sun_path));
    path[0] == '\0' ? out << "sun_path=@" << Quote{path.substr(1)} : out << "sun_path=" << Quote{until_null(path)};
  } else if (family == AF_INET && wanted >= sizeof(sockaddr_in)) {
    write_inet(out, load<sockaddr_in>(*bytes));
  } else if (family == AF_INET6 && wanted >= offsetof(sockaddr_in6, sin6_scope_id)) {
    write_inet6(out, load<sockaddr_in6>(*bytes), wanted >= sizeof(sockaddr_in6));
  } else if (family == AF_NETLINK && wanted >= sizeof(sockaddr_nl)) {
    write_netlink(out, load<sockaddr_nl>(*bytes));
  } else {
    out << "sa_data=" << Quote{data};
  }
  out << '}';
}

void write_control_data(Decoder& out, const ControlHeader& header, std::string_view data) {
  const bool is_general = header.level == SOL_SOCKET;
  out << ", cmsg_type=";
  is_general ? out << control_types(header.type) : out << Hex{static_cast<uint32_t>(header.type)};
  if (data.empty()) return;
  out << ", cmsg_data=";
  if (is_general && header.type == SCM_RIGHTS) {
    Separator comma;
    out << '[';
    for (size_t i = 0; i < data.size() / sizeof(int); ++i) {
      if (out.is_enough(i)) return void(out << comma() << "...]");
      out << comma() << Fd{load<int>(data.substr(i * sizeof(int)))};
    }
    out << ']';
  } else if (is_general && header.type == SCM_CREDENTIALS && data.size() >= sizeof(ucred)) {
    write_credentials(out, data);
  } else {
    out.binary(data);
  }
}

void write_control(Decoder& out, uint64_t address, uint64_t size) {
  constexpr uint64_t most = 128 << 10;  // The kernel's usual limit.
  const auto bytes = size >= sizeof(cmsghdr) ? out.read_bytes(address, std::min(size, most)) : std::nullopt;
  if (!bytes) return void(out << Address(address));
  Records messages(*bytes, sizeof(size_t));
  Separator comma;
  out << '[';
  while (const auto message = messages.next(&ControlHeader::size)) {
    out << comma() << "{cmsg_len=" << message->header.size << ", cmsg_level=" << socket_levels(message->header.level);
    write_control_data(out, message->header, message->body);
    out << '}';
  }
  if (!messages.rest().empty()) out << comma() << "...";
  out << ']';
}

// Going by the address spares a look at the socket for each message.
bool is_netlink(const Decoder& call, uint64_t address) { return call.read<sa_family_t>(address) == AF_NETLINK; }

// `room` is what the caller had for the name, and `total` bounds the data.
void write_message(Decoder& out, const msghdr& header, socklen_t room, uint64_t total) {
  write_sockaddr(out << "{msg_name=", Address(header.msg_name).value,
                 static_cast<int>(std::min(room, header.msg_namelen)));
  out << ", msg_namelen=";
  if (room != header.msg_namelen) out << static_cast<int>(room) << " => ";
  out << static_cast<int>(header.msg_namelen);
  write_vectors(out << ", msg_iov=", Address(header.msg_iov).value, header.msg_iovlen, total,
                header.msg_iovlen == 1 && is_netlink(out, Address(header.msg_name).value));
  out << ", msg_iovlen=" << header.msg_iovlen;
  if (header.msg_controllen != 0) {
    write_control(out << ", msg_control=", Address(header.msg_control).value, header.msg_controllen);
  }
  out << ", msg_controllen=" << header.msg_controllen << ", msg_flags=" << message_flags(header.msg_flags) << '}';
}

// Only those that the result counts have a length.
void write_messages(Decoder& out, uint64_t address, uint64_t count, bool are_received) {
  int64_t with_length = out.result;
  out.array<mmsghdr>(address, std::min<uint64_t>(count, IOV_MAX), [&](const mmsghdr& entry) {
    write_message(out << "{msg_hdr=", entry.msg_hdr, entry.msg_hdr.msg_namelen,
                  are_received ? entry.msg_len : UINT64_MAX);
    if (with_length-- > 0) out << ", msg_len=" << entry.msg_len;
    out << '}';
  });
}

}  // namespace

void write_host(Decoder& out, int family, const void* host) {
  std::array<char, INET6_ADDRSTRLEN> text{};
  inet_ntop(family, host, text.data(), text.size());
  out << Quote{text.data()};
}

void write_interface(Decoder& out, uint32_t index) {
  std::array<char, IF_NAMESIZE> name;
  if_indextoname(index, name.data()) ? out << "if_nametoindex(" << Quote{until_null(name)} << ')' : out << index;
}

void write_credentials(Decoder& out, std::string_view bytes) {
  const auto sender = load<ucred>(bytes);
  id(out << "{pid=" << sender.pid << ", uid=", sender.uid);
  id(out << ", gid=", sender.gid);
  out << '}';
}

void write_changed_size(Decoder& out, int before, int after) {
  out << '[' << before;
  if (after != before) out << " => " << after;
  out << ']';
}

void socket_type(Decoder& out, uint64_t value) {
  const uint32_t kind = value & 0xf, flags = static_cast<uint32_t>(value) - kind;
  if (socket_kinds.find(kind).empty()) return void(out << socket_flags(value));
  out << socket_kinds(kind);
  if (flags != 0) out << '|' << socket_flags(flags);
}

void datagram(Decoder& out, uint64_t value) {
  is_netlink(out, out.registers[4]) ? write_netlink_data(out, value, out.next_argument()) : bytes(out, value);
}

// The sender's address comes later, but the room for it must be noted now.
void datagram_got(Decoder& out, uint64_t value) {
  if (!out.has_returned) out.remembered = out.read<uint32_t>(out.registers[5]).value_or(0);
  out.write(filled(bytes_got), value);
}

void protocol(Decoder& out, uint64_t value) {
  const auto family = static_cast<int>(out.registers[0]);
  if (family == AF_INET || family == AF_INET6) return void(out << ip_protocols(value));
  family == AF_NETLINK ? void(out << netlink_protocols(value)) : u32(out, value);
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

void message(Decoder& out, uint64_t value) {
  if (const auto header = out.fetch<msghdr>(value)) write_message(out, *header, header->msg_namelen, UINT64_MAX);
}

void message_got(Decoder& out, uint64_t value) {
  const auto header = out.fetch<msghdr>(value);
  if (!header) return;
  if (out.waits_for_return()) return void(out.remembered = header->msg_namelen);
  const auto room = static_cast<socklen_t>(out.remembered);
  if (out.has_failed) return void(out << "{msg_namelen=" << static_cast<int>(room) << '}');
  write_message(out, *header, room, static_cast<uint64_t>(out.result));
}

void messages(Decoder& out, uint64_t value) {
  if (!out.waits_for_return()) write_messages(out, value, static_cast<uint32_t>(out.next_argument()), false);
}

void messages_got(Decoder& out, uint64_t value) { write_messages(out, value, static_cast<uint64_t>(out.result), true); }

}  // namespace binsmith::trace::type
