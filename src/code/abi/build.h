// One side of the comparison, with each of its structs, classes, unions and enums known once.
//
// Every unit repeats the types that it uses, or only declares them. Comparing each copy would take as long as reading
// all of the debug information, so the first that we meet stands for all of that name, size and line.
#pragma once

#include "abi/catalog.h"
#include "abi/homes.h"
#include "abi/types.h"

namespace binsmith::abi {

struct Compound {
  dwarf::Entry entry;  // Its definition, if the build has one.
  std::string name;    // Qualified. An unnamed type has that of the typedef or member by which it was first met.
  bool is_named = false;
  bool is_defined = false;
  uint64_t size = 0;
  uint64_t line = 0;
  Home home = Home::header;

  bool is_enum() const { return entry.tag() == dwarf::Tag::enumeration_type; }
};

class Build {
 public:
  Build(const dwarf::DebugInfo& debug, std::span<const Export> exports, const Budget& clock)
      : catalog_(debug, exports, clock), homes_(debug) {}

  std::optional<dwarf::Entry> definition_of(const Export& symbol) const { return catalog_.definition_of(symbol); }
  Home home_of(const dwarf::Entry& type) { return homes_.home_of(type); }

  const Compound& compound_of(const dwarf::Entry& type, std::string_view name_if_unnamed = "");

  // Whether there is a sign that callers see only its name, although a header defines it. `alias` is the typedef by
  // which they reach it, if any.
  bool seems_opaque(const Compound& compound, const Type& alias);

  uint64_t size_of(const Type& type);  // Zero if it is not known.

 private:
  Catalog catalog_;
  Homes homes_;
  std::map<std::tuple<std::string, uint64_t, uint64_t>, Compound> compounds_;  // By name, size and line.
  std::map<std::pair<const dwarf::Unit*, uint64_t>, const Compound*> by_entry_;
};

}  // namespace binsmith::abi
