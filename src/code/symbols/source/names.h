// What a function is called, where it is declared, and what it takes.
//
// One function is spread over up to three entries: a copy of its code refers to the definition as its abstract origin,
// which refers to the declaration in its class as its specification. Each states only what the next does not.
#pragma once

#include "dwarf/entries.h"
#include "symbols/source_map.h"

namespace binsmith::symbols {

// The first entry of that chain that has the attribute, or else the last.
dwarf::Entry holder_of(dwarf::Entry entry, dwarf::At attribute);

Bytes linkage_name_of(const dwarf::Entry& entry);  // Empty if it has none.
std::string qualified_name_of(const dwarf::Entry& entry);
bool is_in_c(const dwarf::Entry& entry);

// As it would be declared, around `declarator` if there is one: "char *names[4]". No type is void.
std::string spell_type(const std::optional<dwarf::Entry>& type, bool is_c, const std::string& declarator = "");

// The last of an entry's abstract origins, or the entry itself.
dwarf::Entry definition_of(dwarf::Entry entry);

struct Identity {
  Bytes symbol;                // Its linkage name, or else its plain name.
  std::string qualified_name;  // Only if it has no linkage name.
  bool is_external = false;
  const dwarf::Unit* unit = nullptr;  // Whose line table numbers the file of `declared`.
  Position declared;
};

Identity identify(const dwarf::Entry& function);

// Fills in the return type and the parameters.
void read_signature(const dwarf::Entry& entry, SourceFunction& function);

}  // namespace binsmith::symbols
