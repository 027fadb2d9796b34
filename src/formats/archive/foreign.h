#pragma once

#include "archive/stream.h"

namespace binsmith::archive {

// The compressed forms that only libarchive reads: compress's .Z and legacy lz4.
std::optional<Stream> open_foreign_stream(Bytes bytes, Budget& budget);

}  // namespace binsmith::archive
