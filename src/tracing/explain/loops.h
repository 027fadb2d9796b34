// What a loop of calls says of a thread that never gets anywhere.
#pragma once

#include "explain/record/history.h"

namespace binsmith::explain {

struct Rut {
  std::string doing;  // "closes every descriptor…"
  std::string advice;
};

// Empty unless the thread's last calls are a loop that achieves nothing. One that copies data is only at work.
std::optional<Rut> rut_of(const History& history, Tid thread);

// Empty unless the process has lately been sleeping and looking at one thing.
std::optional<Rut> polling_of(const History& history, ProcessId id);

}  // namespace binsmith::explain
