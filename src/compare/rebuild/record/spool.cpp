#include "rebuild/record/spool.h"

#include <fcntl.h>

#include <array>

#include "base/error.h"

namespace binsmith::rebuild {
namespace {

// It is read and not mapped, since the build may truncate it meanwhile.
template <typename Keep>
std::optional<Sample> sample_file(const std::string& path, uint64_t start, Keep keep) {
  const Descriptor file(open(path.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK));
  Sample sample;
  std::array<char, 128 * KiB> buffer;  // NOLINT(cppcoreguidelines-pro-type-member-init)
  while (true) {
    const ssize_t size = pread(file.get(), buffer.data(), buffer.size(), static_cast<off_t>(start + sample.size));
    if (size <= 0) return size == 0 ? std::optional(sample) : std::nullopt;
    const Bytes bytes(buffer.data(), static_cast<size_t>(size));
    sample.add(bytes, keep(bytes));
  }
}

}  // namespace

void Sample::add(Bytes bytes, std::optional<Extent> kept) {
  size += bytes.size();
  hash.add(bytes);
  is_kept = is_kept && kept;
  if (!kept || !is_kept) return;
  if (!extents.empty() && extents.back().offset + extents.back().size == kept->offset) {
    extents.back().size += kept->size;
  } else {
    extents.push_back(*kept);
  }
}

Spool::Spool(const std::string& folder, uint64_t most_bytes) : most_bytes_(most_bytes) {
  std::string path = folder + "/spool-XXXXXX";
  file_ = Descriptor(mkostemp(path.data(), O_CLOEXEC));
  if (!file_) throw_system_error("create", path);
  unlink(path.c_str());
}

std::optional<Extent> Spool::append(Bytes bytes) {
  if (bytes.size() > most_bytes_ - size_ ||
      pwrite(file_.get(), bytes.data(), bytes.size(), static_cast<off_t>(size_)) != std::ssize(bytes)) {
    has_overflowed_ = true;
    return {};
  }
  return Extent{std::exchange(size_, size_ + bytes.size()), bytes.size()};
}

std::optional<Sample> Spool::keep_file(const std::string& path, uint64_t start) {
  const uint64_t before = size_;
  std::optional<Sample> sample = sample_file(path, start, [this](Bytes bytes) { return append(bytes); });
  if (!sample || !sample->is_kept) size_ = before;
  return sample;
}

std::optional<std::string> Spool::read(const Sample& sample) const {
  if (!sample.is_kept) return {};
  std::string bytes(sample.size, '\0');
  char* at = bytes.data();
  for (Extent left : sample.extents) {
    while (left.size > 0) {
      const ssize_t size = pread(file_.get(), at, left.size, static_cast<off_t>(left.offset));
      if (size <= 0) return {};
      at += size;
      left = {left.offset + static_cast<uint64_t>(size), left.size - static_cast<uint64_t>(size)};
    }
  }
  return bytes;
}

std::optional<Sample> hash_file(const std::string& path) {
  return sample_file(path, 0, [](Bytes) { return std::optional<Extent>(); });
}

}  // namespace binsmith::rebuild
