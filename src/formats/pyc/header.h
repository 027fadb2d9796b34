// The front of a .pyc, by which Python decides whether it was compiled from the source that it finds (PEP 552).
#pragma once

#include <optional>

#include "base/bytes.h"

namespace binsmith::pyc {

struct Header {
  int version = 0;  // Such as 311.
  uint32_t magic = 0;
  uint32_t flags = 0;
  Bytes source_stamp;  // The time and size, or the hash.
  size_t size = 0;

  bool is_hash_based() const { return (flags & 1) != 0; }
  bool checks_source() const { return flags == 0 || flags == 3; }
  bool is_hash_of(Bytes source) const;
};

// Empty if this is no .pyc of 2.7 or 3.x.
std::optional<Header> read_header(Bytes bytes);

}  // namespace binsmith::pyc
