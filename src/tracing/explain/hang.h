// Says who waits for whom when a run stands still.
#pragma once

#include "explain/cause.h"
#include "explain/waits.h"

namespace binsmith::explain {

// `root` must be a member.
Cause explain_hang(const History& history, const Standstill& standstill, ProcessId root);

// As Dossier::stuck holds it.
std::vector<std::string> what_keeps(const History& history, const Standstill& standstill, ProcessId id);

}  // namespace binsmith::explain
