// What a reviewer of an update is shown first: the alerts, and the functions that changed most.
#pragma once

#include "diff/compare.h"

namespace binsmith::diff {

// Alerts of several files that say the same.
struct AlertGroup {
  const Alert* alert = nullptr;
  std::vector<const Located*> places;

  std::string_view topic() const { return topic_names.at(static_cast<size_t>(alert->topic)); }
  std::string where() const;  // "libssl.so.3 and 2 more". Empty for the input itself.
  std::string text() const;   // "libssl.so.3: no longer exports SSL_new"
};

// At most `most`, in the comparison's order. Every topic gets one before any gets a second.
std::vector<AlertGroup> leading_alerts(const Comparison& comparison, size_t most = SIZE_MAX);

// Of those whose weight is known. Copies of one function in several files count once.
std::vector<const Located*> heaviest_functions(const Comparison& comparison);

// "at meter.c:33; +48 bytes, now calls memchr". Empty if nothing is known.
std::string function_notes(const FunctionChange& function);

// "libssl.so.3 › SSL_new", without the file if no other has changed functions.
std::string function_place(const Located& function, const Comparison& comparison);

// The lines that stand under a node's title before its findings.
std::vector<std::string> notes_of(const Difference& node);

}  // namespace binsmith::diff
