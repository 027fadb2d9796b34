// Debug information that was stripped from a file and kept beside it, or installed by a package such as libc6-dbg.
#pragma once

#include <optional>
#include <span>

#include "elf/file.h"

namespace binsmith::symbols {

struct DebugFile {
  std::string path;
  Blob content;
  elf::File file;
};

// Empty if there is none. Throws a FormatError for a damaged note.
Bytes build_id_of(const elf::File& file);

bool has_debug_information(const elf::File& file);

// What .gnu_debuglink says of a debug file.
struct DebugLink {
  std::string_view name;  // Without a folder: the input does not get to choose that.
  uint32_t checksum = 0;

  bool leads_to(const elf::File& file) const;
};

// Throws a FormatError for damage.
std::optional<DebugLink> debug_link_of(const elf::File& file);

// The content of a .gnu_debuglink.
std::string debug_link_to(std::string_view name, Bytes debug_file);

// Looks by build-id under each of `roots`, then by .gnu_debuglink beside `path` and under each root. Lines from another
// build would be wrong without a sign, so a candidate counts only if its build-id or checksum is the one asked for.
std::optional<DebugFile> find_debug_file(const elf::File& file, const std::string& path,
                                         std::span<const std::string> roots);

// Names the file into which dwz moved what a file shares with others of its package.
struct SharedLink {
  std::string path;
  std::string id;  // Its build-id, or the checksum in its .debug_sup.
};

// From .gnu_debugaltlink, or DWARF 5's .debug_sup. Throws a FormatError for damage.
std::optional<SharedLink> shared_link_of(const elf::File& file);

// The id by which such a link knows the shared file.
std::string shared_id_of(const elf::File& file);

// That file, for a `file` that lies at `path`. A candidate counts only if it has the link's id.
std::optional<DebugFile> find_shared_debug_file(const elf::File& file, const std::string& path,
                                                std::span<const std::string> roots);

}  // namespace binsmith::symbols
