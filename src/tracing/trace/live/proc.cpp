#include "trace/live/proc.h"

#include <dirent.h>
#include <fcntl.h>
#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <climits>

#include "base/mapped_file.h"
#include "base/text.h"

namespace binsmith::trace {
namespace {

std::string proc_path(Tid thread, std::string_view name) { return fmt::format("/proc/{}/{}", thread, name); }

std::vector<int> numbers_in(const std::string& folder) {
  std::vector<int> numbers;
  DIR* entries = opendir(folder.c_str());
  if (entries == nullptr) return numbers;
  while (const dirent* entry = readdir(entries)) {
    if (const auto number = parse_number(entry->d_name)) numbers.push_back(static_cast<int>(*number));
  }
  closedir(entries);
  return numbers;
}

}  // namespace

std::string read_pseudo_file(const std::string& path) {
  return read_all(Descriptor(open(path.c_str(), O_RDONLY | O_CLOEXEC)).get());
}

std::string proc_file(Tid thread, std::string_view name) { return read_pseudo_file(proc_path(thread, name)); }

std::string proc_link(Tid thread, std::string_view name) {
  std::array<char, PATH_MAX> target;
  const ssize_t size = readlink(proc_path(thread, name).c_str(), target.data(), target.size());
  return {target.data(), static_cast<size_t>(std::max<ssize_t>(size, 0))};
}

std::vector<std::string> strings_in(std::string_view list) {
  std::vector<std::string> strings;
  for (; !list.empty(); list = cut(list, '\0').second) strings.emplace_back(until_nul(list));
  return strings;
}

std::vector<int> proc_numbers(Tid thread, std::string_view folder) { return numbers_in(proc_path(thread, folder)); }

std::vector<Tid> all_processes() { return numbers_in("/proc"); }

std::string_view proc_value(std::string_view text, std::string_view key) {
  for (const std::string_view line : split_lines(text)) {
    if (const auto [name, value] = cut(line, ':'); name == key) return trim(value);
  }
  return {};
}

uint64_t proc_number(std::string_view text, std::string_view key, int base) {
  const std::string_view value = proc_value(text, key);
  return parse_number(value.substr(0, value.find_first_of(" \t")), base).value_or(0);
}

bool has_handler(Tid thread, int signal) {
  return (proc_number(proc_file(thread, "status"), "SigCgt", 16) >> (signal - 1) & 1) != 0;
}

}  // namespace binsmith::trace
