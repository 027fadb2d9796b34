// Finds what may be digests in a file of any format.
#pragma once

#include <string>
#include <vector>

#include "base/bytes.h"

namespace binsmith::diff {

struct SpelledDigest {
  Bytes spelling;              // Within the text.
  std::string_view algorithm;  // The usual one for its length.
  std::string hex;             // In lower case.
};

// Those in hex, and those in base64 that are padded or follow a word such as "sha256".
std::vector<SpelledDigest> find_digests(Bytes text);

}  // namespace binsmith::diff
