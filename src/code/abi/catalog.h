// Finds the entry that defines an exported symbol, or a type that some unit only declares.
//
// DWARF's own indexes are optional and mostly absent, so this makes one pass over the units. It steps over the bodies
// of functions, which are most of them.
#pragma once

#include <unordered_set>

#include "abi/exports.h"
#include "base/budget.h"
#include "dwarf/entries.h"

namespace binsmith::abi {

// Whether its entries refer to a shared file or to type units that are missing. Such a reference reads as `void`.
bool has_dangling_references(const dwarf::DebugInfo& debug);

class Catalog {
 public:
  Catalog(const dwarf::DebugInfo& debug, std::span<const Export> exports, const Budget& clock);

  // Empty if nothing describes it with its types, as after -g1.
  std::optional<dwarf::Entry> definition_of(const Export& symbol) const;

  // The definition of a struct, class, union or enum. Empty if there is none, or if several disagree.
  std::optional<dwarf::Entry> completion_of(const dwarf::Entry& declaration);

  // Whether some unit of C knows a struct of this name without its members.
  bool is_incomplete_somewhere(Bytes name) const { return incomplete_.contains(name); }

 private:
  struct UnitFinds;
  void scan(const dwarf::Unit& unit, UnitFinds& finds) const;
  void note_symbol(const dwarf::Entry& entry, UnitFinds& finds) const;
  void merge(const dwarf::Unit& unit, const UnitFinds& finds);
  bool has_types(const dwarf::Entry& symbol) const;

  std::unordered_set<Bytes> wanted_names_;
  std::unordered_set<uint64_t> wanted_addresses_;
  std::unordered_map<Bytes, std::vector<dwarf::Entry>> by_name_;
  std::unordered_map<uint64_t, std::vector<dwarf::Entry>> by_address_;
  std::unordered_set<const dwarf::Unit*> units_with_types_;
  std::unordered_set<Bytes> incomplete_;

  // Qualified names are dear, so a plain name moves from the first to the second when it is asked for.
  std::unordered_map<Bytes, std::vector<dwarf::Entry>> types_by_plain_name_;
  std::unordered_map<std::string, std::optional<dwarf::Entry>> types_by_qualified_name_;
};

}  // namespace binsmith::abi
