// The words that an input needs, where no single comparison holds them.
#pragma once

#include "reach/blockers/gates.h"

namespace binsmith::reach {

// The bytes that the code behind a gate goes on to compare one by one, as in `next() != 'I' || next() != 'F'`.
std::string rest_of_signature(const Graph& graph, const Gate& gate);

// The strings that are passed to a call, or to the calls that make its arguments, as in `is_set(find(text, "host"))`.
std::vector<std::string> keys_passed_to(const Origins& origins, const Routine& routine, const Values::Call& call);

// If an argument of the call comes from a table of strings, all of them.
std::vector<std::string> listed_words(const Origins& origins, const Routine& routine, const Values::Call& call);

}  // namespace binsmith::reach
