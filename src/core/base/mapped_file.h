#pragma once

#include <string>

#include "base/budget.h"
#include "base/bytes.h"
#include "base/descriptor.h"

namespace binsmith {

// The content of a file or pipe. Large files are mapped.
Blob read_file(const std::string& path, Budget& budget);

// Up to the end, or to the first error.
std::string read_all(int descriptor);

// Maps the first `size` bytes read-only. `name` is for errors.
Blob map_file(const Descriptor& file, size_t size, std::string_view name);

// Call after stepping over this many bytes that may be mapped, so that resident memory stays bounded.
void note_skimmed(size_t size);

}  // namespace binsmith
