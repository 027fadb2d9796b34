#pragma once

#include "rewrite/outcome.h"

namespace binsmith::rewrite {

struct InstrumentOptions {
  std::string profile;  // An absolute path.
  bool is_exact = false;
  Choice choice;
};

Outcome instrument(const Original& original, const InstrumentOptions& options, OutputFile& out);

}  // namespace binsmith::rewrite
