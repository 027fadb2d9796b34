#pragma once

#include <memory>
#include <span>

#include "base/bytes.h"
#include "base/descriptor.h"

namespace binsmith {

// Collects bytes whose total is not known beforehand. They stay in memory until there are 256 MiB of them, or until
// all builders together hold twice that; then they move to an unlinked temporary file.
class BlobBuilder {
 public:
  BlobBuilder();
  ~BlobBuilder();

  // Whether `size` more bytes would stay in memory. If so, room() can give them in one piece.
  bool fits_in_memory(uint64_t size) const;

  // Space for the next bytes: `wanted` of them or more if they fit in memory, and at least one.
  std::span<char> room(size_t wanted = 1);

  // Keeps the first `size` bytes of the last room.
  void commit(size_t size);

  void append(Bytes bytes);
  uint64_t size() const { return spilled_ + used_; }
  Blob finish();

 private:
  class Memory;

  void spill();

  std::shared_ptr<Memory> memory_;
  size_t used_ = 0;
  Descriptor file_;
  uint64_t spilled_ = 0;
};

}  // namespace binsmith
