// getsockopt and setsockopt.
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <netinet/udp.h>

#include "trace/calls/constants.h"
#include "trace/calls/decoder.h"
#include "trace/calls/records.h"
#include "trace/calls/types.h"

namespace binsmith::trace::type {
namespace {

// False if the option is no more than a number or bytes.
bool write_general_option(Decoder& out, int option, std::string_view bytes) {
  const auto number = load<int>(bytes);
  if (option == SO_LINGER && bytes.size() >= sizeof(linger)) {
    out << "{l_onoff=" << number << ", l_linger=" << load<linger>(bytes).l_linger << '}';
  } else if (option == SO_PEERCRED && bytes.size() >= sizeof(ucred)) {
    write_credentials(out, bytes);
  } else if (option == SO_ERROR && out.has_returned && !error_name(number).empty()) {
    out << '[' << error_name(number) << ']';
  } else {
    return false;
  }
  return true;
}

void write_option(Decoder& out, uint64_t address, int size) {
  constexpr int largest = sizeof(ucred);
  const auto bytes = size >= 0 ? out.read_bytes(address, static_cast<size_t>(std::min(size, largest))) : std::nullopt;
  if (!bytes) return void(out << Address(address));
  const bool is_general = static_cast<int>(out.registers[1]) == SOL_SOCKET;
  if (is_general && write_general_option(out, static_cast<int>(out.registers[2]), *bytes)) return;
  size == sizeof(int) ? void(out << '[' << load<int>(*bytes) << ']') : out.buffer(address, static_cast<uint64_t>(size));
}

}  // namespace

void option_name(Decoder& out, uint64_t value) {
  switch (static_cast<int>(out.registers[1])) {
    case SOL_SOCKET: out << socket_options(value); break;
    case SOL_IP: out << ip_options(value); break;
    case SOL_IPV6: out << ipv6_options(value); break;
    case SOL_TCP: out << tcp_options(value); break;
    case SOL_UDP: out << udp_options(value); break;
    case SOL_NETLINK: out << netlink_options(value); break;
    default: u32(out, value);
  }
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
