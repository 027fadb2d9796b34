// Sockets, and the messages that they carry.
#include <netinet/in.h>

#include <climits>

#include "trace/calls/constants.h"
#include "trace/calls/decoder.h"
#include "trace/calls/types.h"

namespace binsmith::trace::type {
namespace {

std::optional<int> netlink_of(const Decoder& call) {
  return call.netlink_protocol(static_cast<int>(call.registers[0]));
}

void write_datagram(Decoder& out, uint64_t address, uint64_t size) {
  const std::optional<int> netlink = netlink_of(out);
  netlink ? write_netlink_data(out, *netlink, address, size) : out.buffer(address, size);
}

// `room` is what the caller had for the name, and `total` bounds the data.
void write_message(Decoder& out, const msghdr& header, socklen_t room, uint64_t total, std::optional<int> netlink) {
  write_sockaddr(out << "{msg_name=", Address(header.msg_name).value,
                 static_cast<int>(std::min(room, header.msg_namelen)));
  out << ", msg_namelen=";
  if (room != header.msg_namelen) out << static_cast<int>(room) << " => ";
  out << static_cast<int>(header.msg_namelen);
  write_vectors(out << ", msg_iov=", Address(header.msg_iov).value, header.msg_iovlen, total, netlink);
  out << ", msg_iovlen=" << header.msg_iovlen;
  if (header.msg_controllen != 0) {
    write_control(out << ", msg_control=", Address(header.msg_control).value, header.msg_controllen);
  }
  out << ", msg_controllen=" << header.msg_controllen << ", msg_flags=" << message_flags(header.msg_flags) << '}';
}

// Only those that the result counts have a length.
void write_messages(Decoder& out, uint64_t address, uint64_t count, bool are_received) {
  int64_t with_length = out.result;
  const std::optional<int> netlink = netlink_of(out);
  out.array<mmsghdr>(address, std::min<uint64_t>(count, IOV_MAX), [&](const mmsghdr& entry) {
    write_message(out << "{msg_hdr=", entry.msg_hdr, entry.msg_hdr.msg_namelen,
                  are_received ? entry.msg_len : UINT64_MAX, netlink);
    if (with_length-- > 0) out << ", msg_len=" << entry.msg_len;
    out << '}';
  });
}

}  // namespace

void socket_type(Decoder& out, uint64_t value) {
  const uint32_t kind = value & 0xf, flags = static_cast<uint32_t>(value) - kind;
  if (socket_kinds.find(kind).empty()) return void(out << socket_flags(value));
  out << socket_kinds(kind);
  if (flags != 0) write_more_flags(out, socket_flags(flags));
}

void datagram(Decoder& out, uint64_t value) { write_datagram(out, value, out.next_argument()); }

// The sender's address comes later, but the room for it must be noted now.
void datagram_got(Decoder& out, uint64_t value) {
  if (!out.has_returned) out.remembered = out.read<uint32_t>(out.registers[5]).value_or(0);
  if (out.waits_for_return()) return;
  if (out.has_failed) return address(out, value);
  write_datagram(out, value, std::min(static_cast<uint64_t>(out.result), out.next_argument()));
}

void protocol(Decoder& out, uint64_t value) {
  switch (static_cast<int>(out.registers[0])) {
    case AF_INET:
    case AF_INET6: out << ip_protocols(value); break;
    case AF_NETLINK: out << netlink_protocols(value); break;
    case AF_PACKET: out << "htons(" << ethernet_protocols(ntohs(static_cast<uint16_t>(value))) << ')'; break;
    case AF_CAN: out << can_protocols(value); break;
    case AF_BLUETOOTH: out << bluetooth_protocols(value); break;
    default: out << value;
  }
}

void message(Decoder& out, uint64_t value) {
  if (const auto header = out.fetch<msghdr>(value))
    write_message(out, *header, header->msg_namelen, UINT64_MAX, netlink_of(out));
}

void message_got(Decoder& out, uint64_t value) {
  const auto header = out.fetch<msghdr>(value);
  if (!header) return;
  if (out.waits_for_return()) return void(out.remembered = header->msg_namelen);
  const auto room = static_cast<socklen_t>(out.remembered);
  if (out.has_failed) return void(out << "{msg_namelen=" << static_cast<int>(room) << '}');
  write_message(out, *header, room, static_cast<uint64_t>(out.result), netlink_of(out));
}

void messages(Decoder& out, uint64_t value) {
  if (!out.waits_for_return()) write_messages(out, value, static_cast<uint32_t>(out.next_argument()), false);
}

void messages_result(Decoder& out, uint64_t value) {
  (out << value).begin_note() << (value == 0 ? "Timeout" : "");
  const auto left = value > 0 ? out.read<timespec>(out.registers[4]) : std::nullopt;
  if (left) write_time(out << "left ", *left);
}

void messages_got(Decoder& out, uint64_t value) { write_messages(out, value, static_cast<uint64_t>(out.result), true); }

}  // namespace binsmith::trace::type
