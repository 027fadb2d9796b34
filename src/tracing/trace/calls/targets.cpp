#include "trace/calls/targets.h"

#include <arpa/inet.h>
#include <fcntl.h>
#include <linux/inet_diag.h>
#include <linux/netlink.h>
#include <linux/netlink_diag.h>
#include <linux/sock_diag.h>
#include <linux/unix_diag.h>
#include <sys/stat.h>
#include <sys/sysmacros.h>
#include <sys/xattr.h>
#include <unistd.h>

#include <climits>

#include "base/descriptor.h"
#include "base/text.h"
#include "trace/calls/constants.h"
#include "trace/calls/decoder.h"
#include "trace/calls/records.h"
#include "trace/calls/types.h"

namespace binsmith::trace {
namespace {

std::string link_for(Tid thread, int descriptor) {
  return "/proc/" + std::to_string(thread) + (descriptor == AT_FDCWD ? "/cwd" : "/fd/" + std::to_string(descriptor));
}

// Asks the kernel about sockets, as ss does, and gives the first answer that is `wanted`.
template <typename Request>
std::string ask_kernel(const Request& request, int flags, auto is_wanted) {
  struct Question {
    nlmsghdr header;
    Request request;
  };
  const Question question{{sizeof(Question), SOCK_DIAG_BY_FAMILY, static_cast<uint16_t>(NLM_F_REQUEST | flags)},
                          request};
  const Descriptor kernel(socket(AF_NETLINK, SOCK_RAW | SOCK_CLOEXEC, NETLINK_SOCK_DIAG));
  if (send(kernel.get(), &question, sizeof question, 0) < 0) return {};

  // The kernel answers within send and recv, so there is never anything to wait for.
  std::array<char, 8192> buffer;
  for (ssize_t size; (size = recv(kernel.get(), buffer.data(), buffer.size(), MSG_DONTWAIT)) > 0;) {
    Records answers({buffer.data(), static_cast<size_t>(size)}, NLMSG_ALIGNTO);
    while (const auto answer = answers.next(&nlmsghdr::nlmsg_len)) {
      if (answer->header.nlmsg_type != SOCK_DIAG_BY_FAMILY) return {};
      if (is_wanted(answer->body)) return std::string(answer->body);
    }
  }
  return {};
}

void write_endpoint(Decoder& out, int family, const void* address, uint16_t port) {
  std::array<char, INET6_ADDRSTRLEN> text{};
  inet_ntop(family, address, text.data(), text.size());
  (family == AF_INET6 ? out << '[' << text.data() << ']' : out << text.data()) << ':' << ntohs(port);
}

void write_internet_ends(Decoder& out, std::string_view protocol, uint32_t inode) {
  const inet_diag_req_v2 request{
      .sdiag_family = static_cast<uint8_t>(protocol.ends_with("v6") ? AF_INET6 : AF_INET),
      .sdiag_protocol = static_cast<uint8_t>(protocol.starts_with("TCP") ? IPPROTO_TCP : IPPROTO_UDP),
      .idiag_states = ~0U};
  const std::string answer = ask_kernel(
      request, NLM_F_DUMP, [&](std::string_view body) { return load<inet_diag_msg>(body).idiag_inode == inode; });
  if (answer.empty()) return void(out << inode);
  const inet_diag_sockid ends = load<inet_diag_msg>(answer).id;
  write_endpoint(out, request.sdiag_family, ends.idiag_src, ends.idiag_sport);
  if (ends.idiag_dport != 0) write_endpoint(out << "->", request.sdiag_family, ends.idiag_dst, ends.idiag_dport);
}

void write_unix_ends(Decoder& out, uint32_t inode) {
  const unix_diag_req request{.sdiag_family = AF_UNIX,
                              .udiag_states = ~0U,
                              .udiag_ino = inode,
                              .udiag_show = UDIAG_SHOW_NAME | UDIAG_SHOW_PEER,
                              .udiag_cookie = {INET_DIAG_NOCOOKIE, INET_DIAG_NOCOOKIE}};
  const std::string answer =
      ask_kernel(request, 0, [](std::string_view body) { return body.size() >= sizeof(unix_diag_msg); });
  out << inode;
  if (answer.empty()) return;

  std::string_view name;
  Records attributes(std::string_view(answer).substr(sizeof(unix_diag_msg)), NLA_ALIGNTO);
  while (const auto attribute = attributes.next(&nlattr::nla_len)) {
    const auto number = load<uint32_t>(attribute->body);
    if (attribute->header.nla_type == UNIX_DIAG_NAME) name = attribute->body;
    if (attribute->header.nla_type == UNIX_DIAG_PEER && number != 0) out << "->" << number;
  }
  if (name.empty()) return;
  name[0] == '\0' ? out << ",@" << Quote{name.substr(1)} : out << ',' << Quote{until_null(name)};
}

std::optional<netlink_diag_msg> netlink_socket(uint64_t inode) {
  const netlink_diag_req request{.sdiag_family = AF_NETLINK, .sdiag_protocol = NDIAG_PROTO_ALL};
  const std::string answer = ask_kernel(
      request, NLM_F_DUMP, [&](std::string_view body) { return load<netlink_diag_msg>(body).ndiag_ino == inode; });
  return answer.empty() ? std::nullopt : std::optional(load<netlink_diag_msg>(answer));
}

void write_netlink_end(Decoder& out, uint32_t inode) {
  const auto end = netlink_socket(inode);
  if (!end) return void(out << inode);
  const std::string_view name = cut(type::netlink_protocols.find(end->ndiag_protocol), '_').second;
  (name.empty() ? out << end->ndiag_protocol : out << name) << ':' << end->ndiag_portid;
}

// The value of a line such as "Pid:\t12" in what /proc says about a descriptor.
std::string_view described(std::string_view description, std::string_view wanted) {
  for (const std::string_view line : split(description, "\n")) {
    if (const auto [key, value] = cut(line, ':'); key == wanted) return trim(value);
  }
  return {};
}

// False if the descriptor is of no kind that has more to say.
bool write_anonymous(Decoder& out, int descriptor, std::string_view target) {
  const Style::Details& wanted = out.style.details;
  const bool is_process = wanted.pidfds && (target == "anon_inode:[pidfd]" || target.starts_with("pidfd:"));
  const bool is_counter = wanted.eventfds && target == "anon_inode:[eventfd]";
  const bool is_signals = wanted.signalfds && target == "anon_inode:[signalfd]";
  if (!is_process && !is_counter && !is_signals) return false;
  const std::string text = text_in_proc(out.thread, "fdinfo/" + std::to_string(descriptor));
  if (const auto process = parse_number(described(text, "Pid"))) {
    out << "pid:" << *process;
    const std::string name = out.style.names_processes ? name_of_process(static_cast<Tid>(*process)) : "";
    if (!name.empty()) (out << '<').unquoted(name, "<>"), out << '>';
  } else if (const auto count = parse_number(described(text, "eventfd-count"), 16)) {
    out << "{eventfd-count=" << Hex{*count};
    for (const std::string_view key : {"eventfd-id", "eventfd-semaphore"}) {
      if (const std::string_view value = described(text, key); !value.empty()) out << ", " << key << '=' << value;
    }
    out << '}';
  } else if (const auto mask = parse_number(described(text, "sigmask"), 16)) {
    type::write_signal_set(out << "signalfd:", *mask);
  } else {
    return false;
  }
  return true;
}

// Such as "TCP". Empty if it is no socket.
std::string protocol_name(const std::string& link) {
  std::array<char, 64> name{};
  return getxattr(link.c_str(), "system.sockprotoname", name.data(), name.size()) > 0 ? std::string(until_null(name))
                                                                                      : "";
}

bool write_socket(Decoder& out, const std::string& link, uint32_t inode) {
  const std::string protocol = protocol_name(link);
  if (protocol.empty()) return false;
  out << protocol << ":[";
  if (protocol.starts_with("UNIX")) {
    write_unix_ends(out, inode);
  } else if (protocol.starts_with("TCP") || protocol.starts_with("UDP")) {
    write_internet_ends(out, protocol, inode);
  } else if (protocol == "NETLINK") {
    write_netlink_end(out, inode);
  } else {
    out << inode;
  }
  out << ']';
  return true;
}

// False if there are none, or none that the style asks for.
bool write_details(Decoder& out, int descriptor, std::string_view target) {
  const Style::Details& wanted = out.style.details;
  if (write_anonymous(out, descriptor, target)) return true;
  const std::string link = link_for(out.thread, descriptor);
  struct stat file{};
  if (stat(link.c_str(), &file) != 0) return false;
  if (S_ISSOCK(file.st_mode)) return wanted.sockets && write_socket(out, link, static_cast<uint32_t>(file.st_ino));
  if (!wanted.devices || (!S_ISCHR(file.st_mode) && !S_ISBLK(file.st_mode))) return false;
  out.unquoted(target, "<>");
  out << (S_ISCHR(file.st_mode) ? "<char " : "<block ") << major(file.st_rdev) << ':' << minor(file.st_rdev) << '>';
  return true;
}

}  // namespace

std::string target_of(Tid thread, int descriptor) {
  std::array<char, PATH_MAX> target;
  const ssize_t size = readlink(link_for(thread, descriptor).c_str(), target.data(), target.size());
  return {target.data(), static_cast<size_t>(std::max<ssize_t>(size, 0))};
}

// The kernel lists a socket only once it is bound, which its first message does at the latest.
std::optional<int> netlink_protocol(Tid thread, int descriptor) {
  const std::string link = link_for(thread, descriptor);
  struct stat file{};
  if (protocol_name(link) != "NETLINK" || stat(link.c_str(), &file) != 0) return std::nullopt;
  const std::string sockets = text_in_proc(thread, "net/netlink"), ending = " " + std::to_string(file.st_ino);
  for (const std::string_view line : split(sockets, "\n")) {
    if (!trim(line).ends_with(ending)) continue;
    const auto protocol = parse_number(cut(cut(line, ' ').second, ' ').first);
    if (protocol) return static_cast<int>(*protocol);
  }
  return -1;
}

bool strip_deleted(std::string& target) {
  constexpr std::string_view deleted = " (deleted)";
  if (!target.ends_with(deleted)) return false;
  target.resize(target.size() - deleted.size());
  return true;
}

void write_target(Decoder& out, int descriptor) {
  std::string target = out.target_of(descriptor);
  if (target.empty()) return;
  const bool is_deleted = descriptor != AT_FDCWD && strip_deleted(target);
  const bool has_details = out.style.targets == Style::Targets::details;
  out << '<';
  if (!has_details || !write_details(out, descriptor, target)) {
    if (has_details && !out.style.details.paths) return out.take_back(1);
    out.unquoted(target, "<>");
  }
  out << (is_deleted ? ">(deleted)" : ">");
}

}  // namespace binsmith::trace
