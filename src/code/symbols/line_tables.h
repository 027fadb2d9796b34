#pragma once

#include <memory>
#include <optional>
#include <string>

#include "elf/file.h"

namespace binsmith::symbols {

struct SourceLine {
  std::string path;
  uint32_t line = 0;

  bool operator==(const SourceLine&) const = default;
};

class Dwarf;

// The DWARF line tables of one file, each read when first needed. For one thread at a time.
class LineTables {
 public:
  // `file` must outlive it. Both functions throw a FormatError for damage.
  explicit LineTables(const elf::File& file);
  ~LineTables();

  // For inlined code, the line in the function that was inlined. In an object file, ask for an object_address().
  std::optional<SourceLine> line_at(uint64_t address);

 private:
  std::unique_ptr<Dwarf> dwarf_;
};

}  // namespace binsmith::symbols
