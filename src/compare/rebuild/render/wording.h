// What the three reports say alike.
#pragma once

#include "rebuild/result.h"

namespace binsmith::rebuild {

// Origins that one fix cures, such as each compilation of a project.
struct Kin {
  const Origin* first = nullptr;
  std::vector<std::string> other_places;
};

std::vector<Kin> group_origins(const std::vector<Origin>& origins);

// "reproducible" or "unreproducible", and what follows that.
std::string_view verdict_word(const Result& result);
std::string headline(const Result& result);

// "date puts the current time into stamp.h, and from there it reaches out."
std::string summary_of(const Origin& origin);

// "stamp.h", "a pipe", "arguments"
std::string carrier_text(const Link& link);

std::string command_of(const Origin& origin);
std::string outcome_of(const Trial& trial);

}  // namespace binsmith::rebuild
