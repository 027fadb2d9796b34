// Where a run's time went.
#pragma once

#include "explain/record/history.h"

namespace binsmith::explain {

struct Timing {
  struct Step {
    ProcessId process = no_process;
    Time time{};
  };

  struct Pause {
    ProcessId process = no_process;  // The one that waited longest.
    Delay delay;
    std::string words;  // "flock waited 5.9 s for a lock on /x"
  };

  Time wall{};
  std::vector<Step> critical_path;  // The jobs each of which the next had to wait for, in their order.
  std::vector<Pause> pauses;        // On that path, the longest first.
  std::string summary;              // A sentence, if the run was slow and there is something to say.

  bool is_mostly_waiting() const {
    return !summary.empty() && !pauses.empty() && pauses.front().delay.time >= wall / 3;
  }
};

// Empty if the run has no times.
std::optional<Timing> time_run(const History& history);

// "waited 5.9 s for a lock on /x, which make (pid 12) held"
std::string words_for(const Delay& delay, const History& history, ProcessId waiter);

std::string seconds_text(Time time);

}  // namespace binsmith::explain
