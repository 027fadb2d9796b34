// What a function is called, where it is declared, and what it takes.
//
// One function is spread over up to three entries: a copy of its code refers to the definition as its abstract origin,
// which refers to the declaration in its class as its specification. Each states only what the next does not.
#pragma once

#include "dwarf/entries.h"
#include "symbols/source_map.h"

namespace binsmith::symbols {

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
