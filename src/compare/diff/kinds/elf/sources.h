// What debug information says of one program: its own, or that of a debug file that belongs to it.
#pragma once

#include <mutex>

#include "diff/difference.h"
#include "diff/scope.h"
#include "dwarf/line_finder.h"
#include "program/program.h"
#include "symbols/debug_file.h"

namespace binsmith::diff {

// Threads may share one. Where debug information is damaged it says less, and never throws.
class Sources {
 public:
  Sources(const Scope& scope, Side side, const elf::File& program);

  // The file with the most to say.
  const elf::File& fullest() const { return separate_ ? separate_->file : program_; }

  // Whether it has names that the program lacks.
  bool lends_names() const { return !names_.empty(); }

  // The symbol of the function or variable that starts there. Empty if there is none.
  std::string_view name_at(Address address) const;

  // "meter.c:33". Empty if it is not known.
  std::string line_at(const program::Image& image, Address address) const;

 private:
  void read_names();

  const elf::File& program_;
  std::optional<symbols::DebugFile> separate_;
  std::vector<std::pair<Address, std::string_view>> names_;  // By address.
  std::vector<std::string> kept_names_;
  mutable std::mutex mutex_;
  mutable std::optional<dwarf::LineFinder> lines_;
  mutable bool has_lines_ = false;
};

}  // namespace binsmith::diff
