#pragma once

#include <optional>
#include <string>
#include <vector>

#include "archive/field.h"
#include "base/budget.h"

namespace binsmith::archive {

// A compressed file, unpacked. It may be several frames in a row.
struct Stream {
  std::string_view format;  // "gzip", "xz" and so on.
  Blob content;
  Fields fields;
  std::vector<Bytes> frames;  // The compressed data, without what `fields` shows. These view the input.
  std::string damage;         // If there is any, `content` is what came before it.
  bool shows_every_byte = true;
};

// Recognises a compressed file by its content. Empty if it is none. Only limits and a failed spill throw.
std::optional<Stream> open_stream(Bytes bytes, Budget& budget);

}  // namespace binsmith::archive
