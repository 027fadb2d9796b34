// What each system call means for the record of its process.
#pragma once

#include "explain/record/history.h"

namespace binsmith::explain {

void record_entry(History& history, ProcessId id, const trace::Event& event);
void record_return(History& history, ProcessId id, const trace::Event& event);

// The calls that a live run must stop at. It asks the kernel what a descriptor is, and so needs no dup, close or read.
std::vector<std::string_view> calls_worth_stopping_at();

}  // namespace binsmith::explain
