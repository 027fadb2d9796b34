// Says in a sentence why one process failed, and gathers the evidence.
#pragma once

#include "explain/cause.h"
#include "explain/culprit.h"

namespace binsmith::explain {

Cause diagnose(const History& history, const Culprit& culprit);

// Its parts. Each fills in the kind, the summary and the evidence that is particular to it.
void diagnose_signal(const History& history, std::string_view signal, Cause& cause);
void diagnose_failed_call(const History& history, const Failure& failure, Cause& cause);
void diagnose_failed_start(const History& history, Cause& cause);

}  // namespace binsmith::explain
