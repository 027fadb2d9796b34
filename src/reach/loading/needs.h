// What a program or library asks of the loader. It is read from the segments, as the loader reads it, so a file without
// a section table will do.
#pragma once

#include <optional>

#include "elf/file.h"

namespace binsmith::reach {

struct Needs {
  struct Name {
    std::string text;
    uint64_t entry = 0;  // Where in the file its dynamic entry is.
  };

  std::vector<Name> libraries;
  std::string soname;
  std::optional<Name> rpath;  // None if there is a runpath, which overrides it.
  std::optional<Name> runpath;
  bool shuns_system_folders = false;
};

// Throws a FormatError if the dynamic segment is damaged.
Needs read_needs(const elf::File& file);

}  // namespace binsmith::reach
