#include "trace/live/mappings.h"

#include <fmt/core.h>
#include <sys/sysmacros.h>
#include <unistd.h>

#include <algorithm>
#include <array>

#include "base/text.h"
#include "trace/live/proc.h"

namespace binsmith::trace {
namespace {

bool is_fuse(Tid thread, uint64_t device) {
  const std::string mounts = proc_file(thread, "mountinfo");
  const std::string number = fmt::format(" {}:{} /", major(device), minor(device));
  return std::ranges::any_of(
      split_lines(mounts), [&](std::string_view line) { return contains(line, number) && contains(line, " - fuse"); });
}

bool is_a_traced_server(Tid process) {
  if (static_cast<Tid>(proc_number(proc_file(process, "status"), "TracerPid")) != gettid()) return false;
  return std::ranges::any_of(proc_numbers(process, "fd"), [&](int descriptor) {
    return proc_link(process, fmt::format("fd/{}", descriptor)) == "/dev/fuse";
  });
}

}  // namespace

std::vector<Mapping> mappings_of(Tid thread) {
  const auto hex = [](std::string_view digits) { return parse_number(digits, 16).value_or(0); };
  const std::string text = proc_file(thread, "maps");
  std::vector<Mapping> mappings;
  for (std::string_view line : split_lines(text)) {
    std::array<std::string_view, 5> words;  // START-END MODE OFFSET MAJOR:MINOR INODE
    for (std::string_view& word : words) std::tie(word, line) = cut(line, ' ');
    if (!contains(words[1], "x")) continue;
    const auto [start, end] = cut(words[0], '-');
    const auto [driver, unit] = cut(words[3], ':');
    mappings.push_back({.start = hex(start),
                        .end = hex(end),
                        .offset = hex(words[2]),
                        .device = makedev(static_cast<unsigned>(hex(driver)), static_cast<unsigned>(hex(unit))),
                        .inode = parse_number(words[4]).value_or(0),
                        .is_private_code = words[1] == "r-xp",
                        .path = std::string(trim(line))});
  }
  return mappings;
}

bool may_be_served_by_a_tracee(Tid thread, const Mapping& mapping) {
  return is_fuse(thread, mapping.device) && std::ranges::any_of(all_processes(), is_a_traced_server);
}

}  // namespace binsmith::trace
