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
  bool shows_every_byte = false;
};

inline constexpr std::string_view uncompressed = "uncompressed";

// The name of a field that binds only those files that the kernel itself unpacks.
inline constexpr std::string_view kernel_demand = "an xz check that the kernel lacks";

// What Stream::format would be, without unpacking anything. Formats that are left to libarchive count as uncompressed.
std::string_view compression_of(Bytes bytes);

// The same, as the end of a file's name promises it.
std::string_view compression_named_by(std::string_view name);

// Recognises a compressed file by its content. Empty if it is none. Only limits and a failed spill throw.
std::optional<Stream> open_stream(Bytes bytes, Budget& budget);

}  // namespace binsmith::archive
