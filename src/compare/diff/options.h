#pragma once

#include <memory>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "base/budget.h"
#include "diff/cause.h"

namespace re2 {
class RE2;
}

namespace binsmith::diff {

// Patterns whose matches do not count.
class Masks {
 public:
  // Throws if the pattern is not a regular expression.
  void add(const std::string& pattern);

  bool empty() const { return patterns_.empty(); }

  // The text with each match, line by line, replaced by "[masked]".
  std::string apply(std::string_view text) const;

 private:
  std::vector<std::shared_ptr<const re2::RE2>> patterns_;
};

// Whose times, owners and modes to leave out, as diffoscope's --exclude-directory-metadata has it.
enum class ExcludedMetadata : uint8_t {
  automatic,   // That of the two inputs themselves, but for a folder's mode.
  on_disk,     // That of all files on disk.
  none,        // Nobody's.
  everywhere,  // That of archives' members too.
};

struct Options {
  Limits limits;
  std::vector<std::string> excluded_names;  // Globs.
  ExcludedMetadata excluded_metadata = ExcludedMetadata::automatic;
  Masks masks;
  std::set<Cause> ignored;
  bool absent_is_empty = false;
  bool pairs_by_likeness = true;
  bool reads_extended_attributes = true;  // Of files on disk.
  std::vector<std::string> debug_places;  // Folders and packages that hold debug files.

  bool wants_detail = false;  // Unified diffs cost time and memory, and the summary needs none.
  size_t context_lines = 7;
  std::optional<size_t> most_block_lines;  // Zero for no limit. Unset limits hex dumps alone.

  // `root` is the folder that was given, for a member on disk.
  bool excludes(std::string_view name, std::string_view root) const;
};

}  // namespace binsmith::diff
