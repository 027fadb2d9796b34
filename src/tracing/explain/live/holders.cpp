#include "explain/live/holders.h"

#include <fmt/core.h>
#include <sys/stat.h>
#include <sys/sysmacros.h>

#include <algorithm>
#include <filesystem>

#include "base/text.h"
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

}  // namespace

// "1: FLOCK ADVISORY WRITE PID MAJOR:MINOR:INODE 0 EOF". Those that wait have "->" after the colon. The process that
// took a lock may be gone, and have left it to a child or parent with the same descriptor.
std::string holder_of_lock(const std::string& path) {
  struct stat file{};
  if (stat(path.c_str(), &file) != 0) return {};
  const std::string locks = trace::read_pseudo_file("/proc/locks");
  const std::string identity = fmt::format("{:02x}:{:02x}:{}", major(file.st_dev), minor(file.st_dev), file.st_ino);
  for (const std::string_view line : split_lines(locks)) {
    const std::vector<std::string_view> words = split(line, " ");
    if (words.size() < 6 || words[5] != identity) continue;
    if (std::string name = named_process(static_cast<Tid>(parse_number(words[4]).value_or(0))); !name.empty())
      return name;
  }
  return first_process_with(real_path_of(path), [](Tid pid, int number) {
    return !trace::proc_value(trace::proc_file(pid, fmt::format("fdinfo/{}", number)), "lock").empty();
  });
}

// "0: 0100007F:1F90 00000000:0000 0A ... INODE", where 0A is listening and 07 an unconnected datagram socket.
std::string listener_on(const std::string& address) {
  const std::optional<uint64_t> port = parse_number(clamped(port_of(address), 1));
  for (const char* table : {"tcp", "tcp6", "udp", "udp6"}) {
    const std::string sockets = port ? trace::read_pseudo_file(fmt::format("/proc/net/{}", table)) : "";
    for (const std::string_view line : split_lines(sockets)) {
      const std::vector<std::string_view> words = split(line, " ");
      if (words.size() > 9 && parse_number(cut(words[1], ':').second, 16) == port && is_among(words[3], {"0A", "07"}))
        return first_process_with(fmt::format("socket:[{}]", words[9]), [](Tid, int) { return true; });
    }
  }
  return {};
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

}  // namespace binsmith::explain
