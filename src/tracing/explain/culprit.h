// Finds the process in which a failure began.
#pragma once

#include "explain/record/history.h"

namespace binsmith::explain {

struct Culprit {
  ProcessId process = no_process;
  // If its parent took no notice: how its output reached the process that failed for it, a line for each step.
  std::vector<std::string> trail;
  std::string doubt;  // Why it is only a guess, if it is.
};

// `root` must have failed.
Culprit find_culprit(const History& history, ProcessId root);

}  // namespace binsmith::explain
