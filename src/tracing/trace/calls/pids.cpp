// A process has an id in its own pid namespace and in each one above that. Its "status" lists them from ours downwards,
// but nothing maps an inner id to an outer one, so that takes a search of all threads.
#include "trace/calls/pids.h"

#include <fcntl.h>
#include <linux/nsfs.h>
#include <sys/ioctl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <array>
#include <filesystem>
#include <vector>

#include "base/descriptor.h"
#include "base/text.h"

namespace binsmith::trace {
namespace {

std::string path_in_proc(Tid process, std::string_view file) {
  return ("/proc/" + std::to_string(process) + "/").append(file);
}

// From our namespace down to its own.
std::vector<uint64_t> nested_ids(Tid thread) {
  std::vector<uint64_t> ids;
  const std::string status = text_in_proc(thread, "status");
  for (const std::string_view line : split(status, "\n")) {
    if (!line.starts_with("NSpid:")) continue;
    for (const std::string_view word : split(line, "\t")) {
      if (const auto id = parse_number(word)) ids.push_back(*id);
    }
  }
  return ids;
}

// The inode of the namespace that is `levels` above the thread's own. Zero if it is unknown.
ino_t pid_namespace(Tid thread, size_t levels) {
  Descriptor space(open(path_in_proc(thread, "ns/pid").c_str(), O_RDONLY | O_CLOEXEC));
  for (; levels > 0; --levels) space = Descriptor(ioctl(space.get(), NS_GET_PARENT));
  struct stat file{};
  return fstat(space.get(), &file) == 0 ? file.st_ino : 0;
}

std::vector<Tid> numbered_entries(const std::string& folder) {
  std::vector<Tid> numbers;
  std::error_code error;
  for (std::filesystem::directory_iterator entry(folder, error), end; !error && entry != end; entry.increment(error)) {
    if (const auto number = parse_number(entry->path().filename().native()))
      numbers.push_back(static_cast<Tid>(*number));
  }
  return numbers;
}

}  // namespace

std::string text_in_proc(Tid process, std::string_view file) {
  const Descriptor source(open(path_in_proc(process, file).c_str(), O_RDONLY | O_CLOEXEC));
  std::string text;
  std::array<char, 4096> block;
  for (ssize_t size; (size = read(source.get(), block.data(), block.size())) > 0;) {
    text.append(block.data(), static_cast<size_t>(size));
  }
  return text;
}

std::string name_of_process(Tid process) {
  std::string name = text_in_proc(process, "comm");
  if (name.ends_with('\n')) name.pop_back();
  return name;
}

Tid id_in_our_namespace(Tid viewer, int id) {
  const std::vector<uint64_t> own = nested_ids(viewer);
  if (own.size() <= 1) return id;
  const auto wanted = static_cast<uint64_t>(id);
  if (own.back() == wanted) return viewer;
  const ino_t space = pid_namespace(viewer, 0);
  if (space == 0) return 0;
  for (const Tid process : numbered_entries("/proc")) {
    for (const Tid thread : numbered_entries(path_in_proc(process, "task"))) {
      const std::vector<uint64_t> ids = nested_ids(thread);
      if (ids.size() < own.size()) break;  // The threads of a process share a namespace.
      if (ids[own.size() - 1] == wanted && pid_namespace(thread, ids.size() - own.size()) == space) return thread;
    }
  }
  return 0;
}

}  // namespace binsmith::trace
