// Containers whose members lie on disk.
#pragma once

#include <optional>

#include "archive/container.h"

namespace binsmith::archive {

// Everything below a folder, as one flat list in the order of names. Symbolic links are not followed.
std::unique_ptr<Container> open_directory(const std::string& path, Budget& budget);

// A thin archive, or a Debian .changes, .buildinfo or .dsc, with the files that it names. `bytes` is the content of
// the file at `path`. Null if it is neither.
std::unique_ptr<Container> open_with_neighbours(const std::string& path, const Blob& bytes, Budget& budget);

// Mode, owner, time and extended attributes.
Fields fields_on_disk(const std::string& path);

// The path of a regular file that `name` leads to from `folder`, unless it leads out of that folder.
std::optional<std::string> file_within(const std::string& folder, std::string_view name);

}  // namespace binsmith::archive
