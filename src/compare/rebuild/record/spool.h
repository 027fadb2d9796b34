// Keeps bytes that are about to vanish: files before they are deleted or overwritten, and what goes through pipes.
#pragma once

#include <optional>
#include <vector>

#include "base/descriptor.h"
#include "base/digest.h"

namespace binsmith::rebuild {

struct Extent {
  uint64_t offset = 0;
  uint64_t size = 0;
};

// Bytes whose hash is known, even if they did not fit in the spool.
struct Sample {
  uint64_t size = 0;
  StreamHash hash;
  std::vector<Extent> extents;
  bool is_kept = true;

  void add(Bytes bytes, std::optional<Extent> kept);
  bool operator==(const Sample& other) const { return size == other.size && hash.value() == other.hash.value(); }
};

// One file that only grows.
class Spool {
 public:
  Spool(const std::string& folder, uint64_t most_bytes);

  // Empty if they do not fit.
  std::optional<Extent> append(Bytes bytes);

  // Of a file, from `start` to its end. Empty if it cannot be read.
  std::optional<Sample> keep_file(const std::string& path, uint64_t start = 0);

  std::optional<std::string> read(const Sample& sample) const;
  bool has_overflowed() const { return has_overflowed_; }

 private:
  Descriptor file_;
  uint64_t size_ = 0;
  uint64_t most_bytes_;
  bool has_overflowed_ = false;
};

// The same as Spool::keep_file, for a file that stays where it is.
std::optional<Sample> hash_file(const std::string& path);

}  // namespace binsmith::rebuild
