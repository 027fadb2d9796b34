// What an error means, given the call that returned it.
#pragma once

#include "explain/record/failures.h"

namespace binsmith::explain {

struct Meaning {
  std::string_view reason;  // For the summary, where the error's own words would mislead. Else empty.
  std::string_view advice;
  bool is_limit = false;
};

// All empty if there is nothing to add to the error's words.
Meaning meaning_of(const Failure& failure);

}  // namespace binsmith::explain
