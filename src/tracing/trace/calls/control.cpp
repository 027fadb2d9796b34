// The control messages that travel beside a socket's data.
#include <netinet/in.h>

#include "trace/calls/constants.h"
#include "trace/calls/layout.h"

namespace binsmith::trace::type {
namespace {

// As cmsghdr, without the array of unknown size at its end.
struct ControlHeader {
  size_t size;
  int level, type;
};

template <Writer& item>
void list_of_ints(Decoder& out, std::string_view bytes) {
  write_list<uint32_t>(out, bytes, [&](uint32_t value, size_t) { item(out, value); });
}

void passed_process(Decoder& out, std::string_view bytes) { out << Fd{load<int>(bytes)}; }
void security_label(Decoder& out, std::string_view bytes) { out << Quote{bytes}; }
void passed_protocol(Decoder& out, std::string_view bytes) { out << '[' << ip_protocols(load<int>(bytes)) << ']'; }

template <typename Stamp>
void time_stamp(Decoder& out, std::string_view bytes) {
  bytes.size() < sizeof(Stamp) ? void(out << "???") : write_time(out, load<Stamp>(bytes));
}

void three_stamps(Decoder& out, std::string_view bytes) {
  if (bytes.size() < 3 * sizeof(timespec)) return void(out << "???");
  Separator comma;
  out << '[';
  for (const timespec& stamp : load<std::array<timespec, 3>>(bytes)) write_time(out << comma(), stamp);
  out << ']';
}

constexpr auto passed_credentials = std::to_array<Member>({{"pid", 4, pid}, {"uid", 4, id}, {"gid", 4, id}});
constexpr auto packet_origin =
    std::to_array<Member>({{"ipi_ifindex", 4, interface}, {"ipi_spec_dst", 4, inet_part}, {"ipi_addr", 4, inet_part}});
constexpr auto packet_error = std::to_array<Member>({{"ee_errno", 4},
                                                     {"ee_origin", 1},
                                                     {"ee_type", 1},
                                                     {"ee_code", 1},
                                                     {"ee_info", 4},
                                                     {"ee_data", 4},
                                                     {"offender", 16, sockaddr_part}});

struct ControlForm {
  size_t least_size;
  Part* write;
};

// IPv6's messages are missing on purpose: strace shows them as bytes, and a log should read the same from both.
constexpr auto control_forms = std::to_array<Case<ControlForm>>({
    {"SCM_RIGHTS", {4, list_of_ints<fd>}},
    {"SCM_CREDENTIALS", {12, struct_part<passed_credentials>}},
    {"SCM_SECURITY", {1, security_label}},
    {"SCM_PIDFD", {4, passed_process}},
    {"SO_TIMESTAMP_OLD SO_TIMESTAMP_NEW", {1, time_stamp<timeval>}},
    {"SO_TIMESTAMPNS_OLD SO_TIMESTAMPNS_NEW", {1, time_stamp<timespec>}},
    {"SO_TIMESTAMPING_OLD SO_TIMESTAMPING_NEW", {1, three_stamps}},
    {"IP_PKTINFO", {12, struct_part<packet_origin>}},
    {"IP_TTL IP_CHECKSUM", {4, list_of_ints<u32>}},
    {"IP_TOS IP_RECVOPTS IP_RETOPTS", {1, byte_list}},
    {"IP_RECVERR", {32, struct_part<packet_error>}},
    {"IP_ORIGDSTADDR", {16, sockaddr_part}},
    {"IP_PROTOCOL", {4, passed_protocol}},
});

void write_control_message(Decoder& out, const ControlHeader& header, std::string_view data) {
  static const Names levels(choice, "SOL_???", socket_levels.list);
  const Names* types = header.level == SOL_SOCKET ? &control_types
                       : header.level == SOL_IP   ? &ip_control_types
                                                  : nullptr;
  out << "{cmsg_len=" << header.size << ", cmsg_level=" << levels(header.level) << ", cmsg_type=";
  out.write(types != nullptr ? Type(*types) : hex32, static_cast<uint32_t>(header.type));
  if (!data.empty()) {
    const auto* form = case_for<ControlForm>(control_forms, types != nullptr ? types->find(header.type) : "");
    out << ", cmsg_data=";
    form != nullptr&& data.size() >= form->least_size ? form->write(out, data) : void(out << Quote{data, true});
  }
  out << '}';
}

}  // namespace

void write_control(Decoder& out, uint64_t address, uint64_t size) {
  constexpr uint64_t most = 128 << 10;  // The kernel's usual limit.
  const auto bytes = size >= sizeof(ControlHeader) ? out.read_bytes(address, std::min(size, most)) : std::nullopt;
  if (!bytes) return void(out << Address(address));
  Separator comma;
  out << '[';
  std::string_view rest = *bytes;
  for (bool is_sound = true; is_sound && rest.size() >= sizeof(ControlHeader) && !out.is_full();) {
    const auto header = load<ControlHeader>(rest);
    const size_t length = std::clamp(header.size, sizeof header, rest.size());
    write_control_message(out << comma(), header, rest.substr(sizeof header, length - sizeof header));
    rest.remove_prefix(std::min(rest.size(), CMSG_ALIGN(length)));
    is_sound = header.size >= sizeof header;
  }
  if (!rest.empty()) out << comma() << "... /* " << Address(address + bytes->size() - rest.size()) << " */";
  out << (rest.empty() && size > most ? ", ...]" : "]");
}

}  // namespace binsmith::trace::type
