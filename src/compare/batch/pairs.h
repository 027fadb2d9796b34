// Which files to compare with which.
#pragma once

#include <string>
#include <vector>

#include "base/bytes.h"
#include "diff/both.h"

namespace binsmith::batch {

struct Pair {
  diff::Both<std::string> paths;
  std::string name;                 // For people.
  std::optional<diff::Side> alone;  // If only this side has it.

  // The same wherever and whenever it is worked out, and another for any other pair.
  std::string report_name() const;
};

// Two paths a line, as scripts and spreadsheets write them. A pair that is repeated counts once. `name` is for errors.
std::vector<Pair> parse_pairs(Bytes text, std::string_view name);

// The files below two folders: by their paths, and then those left by the name of their package.
std::vector<Pair> pair_folders(const diff::Both<std::string>& folders, const std::string& left_out);

}  // namespace binsmith::batch
