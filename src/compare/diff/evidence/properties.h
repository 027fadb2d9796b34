// Compares named values: an archive's fields, a package's records, an ELF header. Each value comes with the cause that
// a change in it stands for.
#pragma once

#include <vector>

#include "archive/container.h"
#include "diff/difference.h"
#include "diff/scope.h"

namespace binsmith::diff {

struct Property {
  Cause cause = Cause::text;
  std::string name;
  std::string value;  // A list has an item a line.
};

using Properties = std::vector<Property>;

struct PropertyChange {
  Cause cause = Cause::text;
  std::string name;
  Both<std::optional<std::string>> values;
  bool is_stale = false;    // The values are equal, but one side's does not hold.
  std::string description;  // If its values do not say what happened.
};

using PropertyChanges = std::vector<PropertyChange>;

// Pairs properties by name, repeated ones in order. Where the two sides give different causes, the graver counts.
PropertyChanges changes_between(Both<Properties> properties);

// "mode 0644 → 0755", or for a list "depends adds openssl".
std::string describe(const PropertyChange& change);

// One finding for each cause and suspect, and a view with all the values if `view` names one.
void add_changes(const Scope& scope, const PropertyChanges& changes, const std::string& view, Difference& out);

Properties as_properties(archive::Fields fields);

// For formats that record different things, or a damaged side: drops what only one has, unless it is hidden
// bytes, a wrong checksum or a demand on the reader.
void drop_one_sided(PropertyChanges& changes);

}  // namespace binsmith::diff
