#include "base/replaced_files.h"

#include <sys/stat.h>

#include <algorithm>
#include <atomic>
#include <list>

namespace binsmith {
namespace {

struct Watched {
  dev_t device = 0;
  ino_t inode = 0;
  std::atomic<bool> was_read = false;
};

std::list<Watched> watched;

Watched* find(const std::string& path) {
  struct stat status{};
  if (watched.empty() || stat(path.c_str(), &status) != 0) return nullptr;
  const auto found = std::ranges::find_if(
      watched, [&](const Watched& file) { return file.device == status.st_dev && file.inode == status.st_ino; });
  return found != watched.end() ? &*found : nullptr;
}

}  // namespace

void watch_replaced_file(const std::string& path) {
  // One that has another name outlives this one.
  struct stat status{};
  if (stat(path.c_str(), &status) == 0 && status.st_nlink == 1) watched.emplace_back(status.st_dev, status.st_ino);
}

void note_input(const std::string& path) {
  if (Watched* file = find(path)) file->was_read = true;
}

bool was_read(const std::string& replaced) {
  const Watched* file = find(replaced);
  return file != nullptr && file->was_read;
}

}  // namespace binsmith
