#pragma once

#include "reach/draft/api.h"

namespace binsmith::reach {

// What a draft has to guess.
struct Guesses {
  bool owns_result = true;
  size_t maker = 0;  // Which of the likely ones to take.
};

// A harness for libFuzzer, as C that also compiles as C++. Nothing if some argument cannot be made, or the input would
// not get to the target.
std::optional<std::string> write_draft(const Api& api, const ApiFunction& target, Guesses guesses);

}  // namespace binsmith::reach
