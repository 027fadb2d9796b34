// Runs tasks side by side, each in a process of its own, so that one which crashes or swells takes no other with it.
#pragma once

#include <cstdint>
#include <functional>
#include <string>

namespace binsmith::batch {

struct Workload {
  size_t tasks = 0;
  unsigned cores = 1;
  uint64_t most_memory = 0;                                // For all of them together.
  std::function<void(size_t task, unsigned threads)> run;  // In the child.

  // In the parent, once for each task. `failure` says why its process died, and is empty if it did not.
  std::function<void(size_t task, const std::string& failure)> on_end;
};

// The caller must have no other thread. If `run` throws an Error, all stops, and this throws it.
void run_workers(const Workload& workload);

// Half of the machine's memory, or of the control group's limit if that is less.
uint64_t default_memory_budget();

}  // namespace binsmith::batch
