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

bool write_process(Decoder& out, int descriptor) {
  const std::string path = "/proc/" + std::to_string(out.thread) + "/fdinfo/" + std::to_string(descriptor);
  std::array<char, 512> text{};
  if (read(Descriptor(open(path.c_str(), O_RDONLY | O_CLOEXEC)).get(), text.data(), text.size()) <= 0) return false;
  for (const std::string_view line : split(until_null(text), "\n")) {
    const auto [key, value] = cut(line, ':');
    if (const auto process = parse_number(trim(value)); key == "Pid" && process) {
      out << "pid:" << *process;
      return true;
    }
  }
  return false;
}

bool write_socket(Decoder& out, const std::string& link, uint32_t inode) {
  std::array<char, 64> name{};
  if (getxattr(link.c_str(), "system.sockprotoname", name.data(), name.size()) <= 0) return false;
  const std::string_view protocol = until_null(name);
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

}  // namespace

std::string target_of(Tid thread, int descriptor) {
  std::array<char, PATH_MAX> target;
  const ssize_t size = readlink(link_for(thread, descriptor).c_str(), target.data(), target.size());
  return {target.data(), static_cast<size_t>(std::max<ssize_t>(size, 0))};
}

std::optional<int> netlink_protocol(Tid thread, int descriptor) {
  struct stat file{};
  if (stat(link_for(thread, descriptor).c_str(), &file) != 0 || !S_ISSOCK(file.st_mode)) return std::nullopt;
  const auto end = netlink_socket(file.st_ino);
  return end ? std::optional<int>(end->ndiag_protocol) : std::nullopt;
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

  struct stat file{};
  const std::string link = out.style.targets == Style::Targets::details ? link_for(out.thread, descriptor) : "";
  if (!link.empty() && stat(link.c_str(), &file) != 0) file = {};

  out << '<';
  const bool is_process = out.style.targets == Style::Targets::details && target == "anon_inode:[pidfd]";
  const bool is_written = S_ISSOCK(file.st_mode) ? write_socket(out, link, static_cast<uint32_t>(file.st_ino))
                                                 : is_process && write_process(out, descriptor);
  if (!is_written) out.escape(target, "<>");
  if (S_ISCHR(file.st_mode) || S_ISBLK(file.st_mode)) {
    out << (S_ISCHR(file.st_mode) ? "<char " : "<block ") << major(file.st_rdev) << ':' << minor(file.st_rdev) << '>';
  }
  out << (is_deleted ? ">(deleted)" : ">");
}

}  // namespace binsmith::trace
