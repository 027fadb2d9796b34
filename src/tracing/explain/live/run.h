// Runs a command under the tracer, and explains it.
#pragma once

#include <functional>

#include "explain/explanation.h"

namespace binsmith::explain {

struct LiveOptions {
  std::vector<std::string> command;
  std::optional<double> timeout;  // In seconds.
  bool wants_environment = false;
  bool may_record = true;  // Whether processes may record their own calls.
};

// Returns the wait status to end with. `deliver` is called in another process, whose errors are thrown here.
int explain_command(const LiveOptions& options, const std::function<void(const Explanation&)>& deliver);

}  // namespace binsmith::explain
