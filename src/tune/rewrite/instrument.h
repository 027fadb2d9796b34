#pragma once

#include <functional>

#include "rewrite/outcome.h"

namespace binsmith::rewrite {

struct InstrumentOptions {
  std::string profile;  // An absolute path.
  bool is_exact = false;
  Choice choice;
  std::function<bool(Address)> is_counted;  // If set, narrows the choice by where each function starts.
  std::string debug_link;                   // The name that a new debug file would have.
};

Outcome instrument(const Original& original, const InstrumentOptions& options, OutputFile& out);

}  // namespace binsmith::rewrite
