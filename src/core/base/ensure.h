#pragma once

#include <cstdio>
#include <cstdlib>
#include <source_location>

namespace binsmith {

// Checks one of our own invariants, in every build. Input is never judged with it: that throws an Error. It aborts, as
// whatever came next could be a wrong program or a wrong answer.
inline void ensure(bool holds, const char* invariant, std::source_location at = std::source_location::current()) {
  if (holds) [[likely]]
    return;
  std::fprintf(stderr, "binsmith: internal error at %s:%u, please report it: expected that %s\n", at.file_name(),
               at.line(), invariant);
  std::abort();
}

}  // namespace binsmith
