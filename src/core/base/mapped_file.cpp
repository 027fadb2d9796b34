// Maps files without letting them fill memory.
//
// Every page of a mapping that is touched stays resident and counts as ours, so one pass over two 1 GB archives would
// peak at 2 GB. So when the total grows, we drop the pages of all mappings. That is always safe: they are read-only,
// and a page that is needed again comes back from the page cache.
//
// A thread looks every few milliseconds, which keeps up with anything that reads each byte. A walk over an archive's
// headers does not: each fault maps the pages around it, a gigabyte in milliseconds. So such walks report their steps.
#include "base/mapped_file.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/stat.h>

#include <array>
#include <condition_variable>
#include <fstream>
#include <map>
#include <mutex>
#include <thread>

#include "base/blob_builder.h"
#include "base/error.h"
#include "base/optional_thread.h"
#include "base/replaced_files.h"

namespace binsmith {
namespace {

constexpr size_t most_resident = 256 * MiB;

// Below this, a read is cheaper than a mapping, whose removal interrupts every other thread.
constexpr size_t least_mapped = 256 * KiB;

size_t resident_file_bytes() {
  size_t total = 0;
  size_t resident = 0;
  size_t file_backed = 0;
  std::ifstream("/proc/self/statm") >> total >> resident >> file_backed;
  return file_backed * static_cast<size_t>(getpagesize());
}

class Mappings {
 public:
  void add(void* start, size_t size) {
    const std::scoped_lock lock(mutex_);
    sizes_.emplace(start, size);
    total_ += size;
    if (total_ > most_resident && !watcher_.joinable()) {
      watcher_ = start_optional_thread([this](const std::stop_token& stop) { watch(stop); });
    }
  }

  void remove(void* start) {
    std::unique_lock lock(mutex_);
    const size_t size = sizes_.extract(start).mapped();
    total_ -= size;
    lock.unlock();
    munmap(start, size);
  }

  void note_skimmed(size_t size) {
    if (total_ <= most_resident || skimmed_.fetch_add(size) + size < most_resident / 8) return;
    const std::scoped_lock lock(mutex_);
    skimmed_ = 0;
    trim();
  }

 private:
  void trim() {
    if (total_ <= most_resident || resident_file_bytes() <= most_resident) return;
    for (const auto& [start, size] : sizes_) madvise(start, size, MADV_DONTNEED);
  }

  void watch(const std::stop_token& stop) {
    std::condition_variable_any sleeper;
    std::unique_lock lock(mutex_);
    while (!sleeper.wait_for(lock, stop, std::chrono::milliseconds(2), [&] { return stop.stop_requested(); })) {
      trim();
    }
  }

  std::mutex mutex_;
  std::map<void*, size_t> sizes_;
  std::atomic<size_t> total_ = 0;
  std::atomic<size_t> skimmed_ = 0;
  std::jthread watcher_;
};

Mappings& mappings() {
  static Mappings all;
  return all;
}

}  // namespace

void note_skimmed(size_t size) { mappings().note_skimmed(size); }

Blob map_file(const Descriptor& file, size_t size, std::string_view name) {
  if (size == 0) return {};
  void* start = mmap(nullptr, size, PROT_READ, MAP_SHARED, file.get(), 0);
  if (start == MAP_FAILED) throw_system_error("map", name);

  mappings().add(start, size);
  return {std::shared_ptr<void>(start, [](void* mapped) { mappings().remove(mapped); }),
          Bytes(static_cast<const char*>(start), size)};
}

Blob read_file(const std::string& path, Budget& budget) {
  const Descriptor file(open(path.c_str(), O_RDONLY | O_CLOEXEC));
  struct stat status{};
  if (!file || fstat(file.get(), &status) != 0) throw_system_error("open", path);
  note_input(path);
  const auto size = static_cast<size_t>(status.st_size);
  if (S_ISREG(status.st_mode) && size >= least_mapped) {
    budget.add_input(size);
    return map_file(file, size, path);
  }

  BlobBuilder content;
  for (size_t wanted = size + 1;; wanted = 1) {
    const std::span<char> room = content.room(wanted);
    const ssize_t got = read(file.get(), room.data(), room.size());
    if (got == 0) return content.finish();
    if (got < 0) throw_system_error("read", path);
    content.commit(static_cast<size_t>(got));
    budget.add_input(static_cast<size_t>(got));
    // A pipe may never end.
    if (!S_ISREG(status.st_mode)) budget.add_unpacked(static_cast<size_t>(got));
  }
}

std::string read_all(int descriptor) {
  std::string text;
  std::array<char, 4 * KiB> chunk;
  for (ssize_t size = 0; (size = TEMP_FAILURE_RETRY(read(descriptor, chunk.data(), chunk.size()))) > 0;)
    text.append(chunk.data(), static_cast<size_t>(size));
  return text;
}

}  // namespace binsmith
