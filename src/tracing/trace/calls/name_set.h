#pragma once

#include <set>
#include <string>

namespace binsmith::trace {

// Some names, or all but those. Signals go by their names, and descriptors by their numbers in decimal.
struct NameSet {
  std::set<std::string, std::less<>> names;
  bool is_negated = false;

  static NameSet all() { return {{}, true}; }
  bool contains(std::string_view name) const { return names.contains(name) != is_negated; }
  bool is_all() const { return is_negated && names.empty(); }
  bool is_none() const { return !is_negated && names.empty(); }
};

}  // namespace binsmith::trace
