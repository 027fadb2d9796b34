// The ways in which one type or symbol changed, as the clauses of a line.
#pragma once

#include "abi/layout.h"
#include "abi/matcher.h"

namespace binsmith::abi {

struct Detail {
  std::string text;
  bool breaks_callers = false;
  bool is_consequence = false;  // Such as a move, which tells less than the new member that caused it.
  bool is_size = false;
};
using Details = std::vector<Detail>;

// Each function that takes a matcher also has it meet the types that lie further on.

// All but the size. Empty if the record changed only because the type of a member did.
std::optional<Details> compare_records(const CompoundPair& pair, Matcher& matcher);

Details compare_enums(const CompoundPair& pair);

void compare_virtual_functions(const Layout& before, const Layout& after, const Route& route, Matcher& matcher,
                               Details& details);

// Each changed part of a signature: "parameter 2 int → long".
Details compare_signatures(const Signature& before, const Signature& after, const Route& route, Matcher& matcher);

// "int → long"
std::string spell_change(const Type& before, const Type& after, bool is_c);

}  // namespace binsmith::abi
