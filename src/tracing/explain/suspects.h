// Ranks the failed calls of a process that failed. The last one is usually a decoy.
#pragma once

#include "explain/record/history.h"

namespace binsmith::explain {

struct Suspect {
  // Convicted: the process named it, or nothing else could be meant. Likely: it did nothing more after it.
  enum class Standing : uint8_t { possible, likely, convicted };

  const Failure* failure = nullptr;
  Standing standing = Standing::possible;
  int score = 0;
};

// Best first. Routine probes are left out.
std::vector<Suspect> suspects_in(const History& history, ProcessId id);

// Whether it failed because it could not become the program that it was started to be.
bool could_not_start(const Process& process);

}  // namespace binsmith::explain
