// Questions about sockets and the kernel's answers, as `ss` exchanges them. One type of message serves for both.
#include <sys/socket.h>

#include "trace/calls/netlink/attributes.h"

namespace binsmith::trace::type::netlink {
namespace {

void socket_cookie(Decoder& out, std::string_view bytes) {
  write_list<uint32_t>(out, bytes, [&](uint32_t half, size_t) { out << half; });
}

// Its addresses have room for IPv6's, whatever the family.
template <int family>
void socket_ends(Decoder& out, std::string_view bytes) {
  port(out << "{idiag_sport=", load<uint16_t>(bytes));
  port(out << ", idiag_dport=", load<uint16_t>(bytes.substr(2)));
  write_host(out << ", ", family, bytes.substr(4, 16), "idiag_src");
  write_host(out << ", ", family, bytes.substr(20, 16), "idiag_dst");
  interface(out << ", idiag_if=", load<uint32_t>(bytes.substr(36)));
  socket_cookie(out << ", idiag_cookie=", bytes.substr(40));
  out << '}';
}

template <int family>
constexpr auto inet_question = std::to_array<Member>({{"sdiag_family", 1, families},
                                                      {"sdiag_protocol", 1, ip_protocols},
                                                      {"idiag_ext", 1, inet_extras},
                                                      {"idiag_states", 4, tcp_state_set},
                                                      {"id", 48, socket_ends<family>}});
template <int family>
constexpr auto inet_answer = std::to_array<Member>({{"idiag_family", 1, families},
                                                    {"idiag_state", 1, tcp_states},
                                                    {"idiag_timer", 1},
                                                    {"idiag_retrans", 1},
                                                    {"id", 48, socket_ends<family>},
                                                    {"idiag_expires", 4},
                                                    {"idiag_rqueue", 4},
                                                    {"idiag_wqueue", 4},
                                                    {"idiag_uid", 4},
                                                    {"idiag_inode", 4}});
constexpr auto unix_question = std::to_array<Member>({{"sdiag_family", 1, families},
                                                      {"sdiag_protocol", 1},
                                                      {"udiag_states", 4, tcp_state_set},
                                                      {"udiag_ino", 4},
                                                      {"udiag_show", 4, unix_shown},
                                                      {"udiag_cookie", 8, socket_cookie}});
constexpr auto unix_answer = std::to_array<Member>({{"udiag_family", 1, families},
                                                    {"udiag_type", 1, socket_kinds},
                                                    {"udiag_state", 1, tcp_states},
                                                    {"udiag_ino", 4},
                                                    {"udiag_cookie", 8, socket_cookie}});

constexpr auto inet_memory =
    std::to_array<Member>({{"idiag_rmem", 4}, {"idiag_wmem", 4}, {"idiag_fmem", 4}, {"idiag_tmem", 4}});
constexpr auto unix_file = std::to_array<Member>({{"udiag_vfs_ino", 4}, {"udiag_vfs_dev", 4, device}});
constexpr auto unix_queues = std::to_array<Member>({{"udiag_rqueue", 4}, {"udiag_wqueue", 4}});

constexpr auto inet_socket_values = std::to_array<Case<Value*>>({
    {"INET_DIAG_MEMINFO", record<inet_memory>},
    {"INET_DIAG_CONG", text},
    {"INET_DIAG_TOS INET_DIAG_TCLASS INET_DIAG_SKV6ONLY", number<1>},
    {"INET_DIAG_SHUTDOWN", number<1, shutdown_states>},
    {"INET_DIAG_PROTOCOL", number<1, ip_protocols>},
    {"INET_DIAG_MARK INET_DIAG_CLASS_ID", number<4>},
    {"INET_DIAG_CGROUP_ID", number<8>},
});
constexpr auto unix_socket_values = std::to_array<Case<Value*>>({
    {"UNIX_DIAG_NAME", text},
    {"UNIX_DIAG_VFS", record<unix_file>},
    {"UNIX_DIAG_PEER", number<4>},
    {"UNIX_DIAG_RQLEN", record<unix_queues>},
    {"UNIX_DIAG_SHUTDOWN", number<1>},
    {"UNIX_DIAG_UID", number<4, id>},
});

}  // namespace

bool write_diagnosis_body(Decoder& out, bool is_question, std::string_view bytes) {
  const int family = load<uint8_t>(bytes);
  if (family == AF_UNIX) {
    write_body(out, bytes, is_question ? Members(unix_question) : unix_answer, unix_attributes, unix_socket_values);
  } else if (family != AF_INET && family != AF_INET6) {
    return false;
  } else if (is_question) {
    write_body(out, bytes, family == AF_INET ? inet_question<AF_INET> : inet_question<AF_INET6>, inet_filters, {});
  } else {
    write_body(out, bytes, family == AF_INET ? inet_answer<AF_INET> : inet_answer<AF_INET6>, inet_socket_attributes,
               inet_socket_values);
  }
  return true;
}

}  // namespace binsmith::trace::type::netlink
