#include "explain/live/holders.h"

#include <arpa/inet.h>
#include <fmt/core.h>
#include <sys/stat.h>
#include <sys/sysmacros.h>

#include <algorithm>
#include <filesystem>

#include "base/text.h"
#include "explain/record/claims.h"
#include "explain/record/targets.h"
#include "trace/live/proc.h"

namespace binsmith::explain {
namespace {

std::string named_process(Tid pid) {
  const std::string name = trace::proc_file(pid, "comm");
  return name.empty() ? "" : fmt::format("{} (pid {})", trim(name), pid);
}

template <typename Test>
std::string first_process_that(Test test) {
  const std::vector<Tid> all = trace::all_processes();
  const auto found = std::ranges::find_if(all, test);
  return found != all.end() ? named_process(*found) : "";
}

// `test` is given the descriptor's number. Only the links are read, as a look at a file on a dead server would hang.
template <typename Test>
std::string first_process_with(const std::string& target, Test test) {
  return first_process_that([&](Tid pid) {
    return std::ranges::any_of(trace::proc_numbers(pid, "fd"), [&](int number) {
      return trace::proc_link(pid, fmt::format("fd/{}", number)) == target && test(pid, number);
    });
  });
}

std::string real_path_of(const std::string& path) {
  std::error_code error;
  return std::filesystem::canonical(path, error);
}

// Which of several it is depends on protocols and ranges that we have not kept.
void add_candidate(std::string& names, const std::string& name) {
  if (!name.empty() && !contains(names, name) && names.size() < 200)
    names.append(names.empty() ? "" : " or ").append(name);
}

// The kernel prints each 32 bits of an address as a number.
std::string address_in(std::string_view field) {
  const auto [host, port] = cut(field, ':');
  std::array<uint32_t, 4> words{};
  for (size_t at = 0; at < words.size(); ++at)
    words[at] = static_cast<uint32_t>(parse_number(clamped(host, 8 * at, 8), 16).value_or(0));
  std::array<char, INET6_ADDRSTRLEN> text{};
  inet_ntop(host.size() > 8 ? AF_INET6 : AF_INET, words.data(), text.data(), text.size());
  return fmt::format(fmt::runtime(host.size() > 8 ? "[{}]:{}" : "{}:{}"), text.data(),
                     parse_number(port, 16).value_or(0));
}

// "0: 0100007F:1F90 00000000:0000 0A ... INODE", where 0A is listening and 07 an unconnected datagram socket.
std::string listener_on(const std::string& address, Claims::Match match) {
  std::string names;
  for (const char* table : {"tcp", "tcp6", "udp", "udp6"}) {
    const std::string sockets = trace::read_pseudo_file(fmt::format("/proc/net/{}", table));
    for (const std::string_view line : split_lines(sockets)) {
      const std::vector<std::string_view> words = split(line, " ");
      if (words.size() < 10 || !is_among(words[3], {"0A", "07"})) continue;
      const std::string own = address_in(words[1]);
      if (port_of(own) != port_of(address) || addresses_clash(own, address) != (match == Claims::Match::clash))
        continue;
      const std::string name = first_process_with(fmt::format("socket:[{}]", words[9]), [](Tid, int) { return true; });
      add_candidate(names,
                    name.empty() || match == Claims::Match::clash ? name : fmt::format("{} listens on {}", name, own));
    }
  }
  return names;
}

std::string runner_of(const std::string& program) {
  const std::string real = real_path_of(program);
  return real.empty() ? "" : first_process_that([&](Tid pid) { return trace::proc_link(pid, "exe") == real; });
}

std::string writer_of(const std::string& path) {
  const std::string real = real_path_of(path);
  const auto writes = [](Tid pid, int number) {
    return (trace::proc_number(trace::proc_file(pid, fmt::format("fdinfo/{}", number)), "flags", 8) & 3) != 0;
  };
  return real.empty() ? "" : first_process_with(real, writes);
}

}  // namespace

// "1: FLOCK ADVISORY WRITE PID MAJOR:MINOR:INODE 0 EOF". Those that wait have "->" after the colon. The process that
// took a lock may be gone, and have left it to a child or parent with the same descriptor.
std::string holder_of_lock(const std::string& path) {
  struct stat file{};
  if (stat(path.c_str(), &file) != 0) return {};
  const std::string locks = trace::read_pseudo_file("/proc/locks");
  const std::string identity = fmt::format("{:02x}:{:02x}:{}", major(file.st_dev), minor(file.st_dev), file.st_ino);
  std::string names;
  for (const std::string_view line : split_lines(locks)) {
    const std::vector<std::string_view> words = split(line, " ");
    if (words.size() > 5 && words[5] == identity)
      add_candidate(names, named_process(static_cast<Tid>(parse_number(words[4]).value_or(0))));
  }
  if (!names.empty()) return names;
  return first_process_with(real_path_of(path), [](Tid pid, int number) {
    return !trace::proc_value(trace::proc_file(pid, fmt::format("fdinfo/{}", number)), "lock").empty();
  });
}

std::string holder_behind(const Failure& failure, std::string_view folder) {
  if (is_refused_lock(failure)) return holder_of_lock(failure.subject);
  if (failure.error == "EADDRINUSE") return listener_on(failure.subject, Claims::Match::clash);
  const bool is_local = failure.subject.starts_with("127.") || failure.subject.starts_with("[::1]:");
  if (failure.error == "ECONNREFUSED" && is_local) return listener_on(failure.subject, Claims::Match::same_port_only);
  if (failure.error != "ETXTBSY") return {};
  const std::string path = joined(folder, failure.subject);
  return failure.call.starts_with("exec") ? writer_of(path) : runner_of(path);
}

}  // namespace binsmith::explain
