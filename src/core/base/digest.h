#pragma once

#include <array>
#include <optional>
#include <string>

#include "base/bytes.h"

namespace binsmith {

// The digest in lower-case hex, by an algorithm such as "md5", "sha1" or "sha256". Empty if there is no such algorithm.
std::optional<std::string> hex_digest(std::string_view algorithm, Bytes bytes);

// Any bytes as a short text, which is the same for two values only if they are equal: in quotes or in hex, or the
// start and a digest if they are long.
std::string spell_bytes(Bytes bytes);

// Decodes unpadded URL-safe base64, as wheels spell their digests.
std::optional<std::string> from_base64url(std::string_view text);

// For hash tables. Equal hashes prove nothing: compare the bytes too.
uint64_t fast_hash(Bytes bytes);

// A hash of bytes that come in pieces, which does not depend on where they were cut.
class StreamHash {
 public:
  StreamHash();
  void add(Bytes bytes);
  uint64_t value() const;

 private:
  std::array<uint64_t, 11> state_{};
};

}  // namespace binsmith
