#include "base/blob_builder.h"

#include <fcntl.h>
#include <sys/mman.h>

#include <algorithm>
#include <atomic>
#include <cstdlib>
#include <new>

#include "base/error.h"
#include "base/mapped_file.h"

namespace binsmith {
namespace {

constexpr size_t most_in_one = 256 * MiB;
constexpr size_t most_in_all = 512 * MiB;
constexpr size_t huge_page = 2 * MiB;
constexpr size_t spill_chunk = 1 * MiB;

std::atomic<size_t> held_in_all = 0;

std::string temporary_folder() {
  const char* folder = std::getenv("TMPDIR");
  return folder != nullptr && *folder != '\0' ? folder : "/tmp";
}

[[noreturn]] void throw_spill_error() {
  const int error = errno;
  const std::string subject = fmt::format("a temporary file in {} (TMPDIR chooses the folder)", temporary_folder());
  errno = error;
  throw_system_error("write", subject);
}

}  // namespace

// Large buffers are mapped: they grow without a copy, and huge pages spare 511 of every 512 page faults, which
// otherwise cost as much as decompressing the bytes.
class BlobBuilder::Memory {
 public:
  Memory() = default;
  Memory(const Memory&) = delete;
  Memory& operator=(const Memory&) = delete;
  ~Memory() {
    held_in_all -= size_;
    if (is_mapped()) {
      munmap(data_, size_);
    } else {
      std::free(data_);
    }
  }

  char* data() const { return static_cast<char*>(data_); }
  size_t size() const { return size_; }

  void grow(size_t size) {
    if (size >= huge_page) size = (size + huge_page - 1) / huge_page * huge_page;
    void* grown = size < huge_page ? std::realloc(data_, size) : remap(size);
    if (grown == nullptr) throw std::bad_alloc();
    held_in_all += size - size_;
    data_ = grown;
    size_ = size;
  }

 private:
  bool is_mapped() const { return size_ >= huge_page; }

  void* remap(size_t size) {
    void* grown = is_mapped() ? mremap(data_, size_, size, MREMAP_MAYMOVE)
                              : mmap(nullptr, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (grown == MAP_FAILED) return nullptr;
    if (!is_mapped()) {
      madvise(grown, size, MADV_HUGEPAGE);
      std::copy_n(data(), size_, static_cast<char*>(grown));
      std::free(data_);
    }
    return grown;
  }

  void* data_ = nullptr;
  size_t size_ = 0;
};

BlobBuilder::BlobBuilder() : memory_(std::make_shared<Memory>()) {}
BlobBuilder::~BlobBuilder() = default;

bool BlobBuilder::fits_in_memory(uint64_t size) const {
  if (file_ || size > most_in_one - used_) return false;
  return used_ + size <= spill_chunk || held_in_all - memory_->size() + used_ + size <= most_in_all;
}

std::span<char> BlobBuilder::room(size_t wanted) {
  if (memory_->size() - used_ < wanted) {
    const size_t step = std::max({wanted, std::min(used_, 16 * MiB), 4 * KiB});
    if (fits_in_memory(step)) {
      memory_->grow(used_ + step);
    } else {
      spill();
    }
  }
  return {memory_->data() + used_, memory_->size() - used_};
}

void BlobBuilder::commit(size_t size) { used_ += size; }

void BlobBuilder::append(Bytes bytes) {
  while (!bytes.empty()) {
    const std::span<char> space = room(std::min(bytes.size(), spill_chunk));
    const size_t copied = bytes.copy(space.data(), space.size());
    commit(copied);
    bytes.remove_prefix(copied);
  }
}

void BlobBuilder::spill() {
  if (!file_) {
    std::string name = temporary_folder() + "/binsmith-XXXXXX";
    file_ = Descriptor(mkostemp(name.data(), O_CLOEXEC));
    if (!file_) throw_spill_error();
    unlink(name.c_str());
  }
  for (Bytes rest(memory_->data(), used_); !rest.empty(); rest = clamped(rest, spill_chunk)) {
    // Bombs and disk images are mostly zeros, which become holes.
    const Bytes chunk = rest.substr(0, spill_chunk);
    const bool done = all_zero(chunk) ? lseek(file_.get(), static_cast<off_t>(chunk.size()), SEEK_CUR) >= 0
                                      : write_all(file_.get(), chunk);
    if (!done) throw_spill_error();
  }
  spilled_ += std::exchange(used_, 0);
  if (memory_->size() != spill_chunk) {
    memory_ = std::make_shared<Memory>();
    memory_->grow(spill_chunk);
  }
}

Blob BlobBuilder::finish() {
  if (!file_) return {memory_, Bytes(memory_->data(), used_)};
  spill();
  if (ftruncate(file_.get(), static_cast<off_t>(spilled_)) != 0) throw_spill_error();
  return map_file(file_, spilled_, "a temporary file");
}

}  // namespace binsmith
