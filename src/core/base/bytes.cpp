#include "base/bytes.h"

#include <algorithm>

namespace binsmith {
namespace {

// memcmp is many times faster than a byte loop, so it finds the block and the loop finds the byte.
constexpr size_t block = 256;

}  // namespace

bool all_zero(Bytes bytes) {
  return bytes.empty() || (bytes[0] == 0 && bytes.substr(1) == bytes.substr(0, bytes.size() - 1));
}

size_t common_prefix(Bytes a, Bytes b) {
  const size_t most = std::min(a.size(), b.size());
  size_t same = 0;
  while (most - same >= block && a.substr(same, block) == b.substr(same, block)) same += block;
  while (same < most && a[same] == b[same]) ++same;
  return same;
}

size_t common_suffix(Bytes a, Bytes b) {
  const size_t most = std::min(a.size(), b.size());
  size_t same = 0;
  while (most - same >= block && a.substr(a.size() - same - block, block) == b.substr(b.size() - same - block, block)) {
    same += block;
  }
  while (same < most && a[a.size() - same - 1] == b[b.size() - same - 1]) ++same;
  return same;
}

}  // namespace binsmith
