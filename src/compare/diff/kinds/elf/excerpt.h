#pragma once

#include "diff/kinds/elf/program_pair.h"

namespace binsmith::diff {

struct ExcerptPair {
  Images images;
  bool is_one_place = false;  // All that differs lies within a word.
};

// Of two large programs in which nothing moved and little changed, the parts that it takes to describe that. Empty for
// any others. They must be for one machine.
std::optional<ExcerptPair> cut_excerpts(const Scope& scope, Both<const elf::File*> files);

// Whether two programs have the same functions but for their addresses, as when they are linked in another order.
bool have_same_bodies(const ProgramPair& programs);

}  // namespace binsmith::diff
