// What each system call means for the record of its process.
#pragma once

#include "explain/record/history.h"

namespace binsmith::explain {

void record_entry(History& history, ProcessId id, const trace::Event& event);
void record_return(History& history, ProcessId id, const trace::Event& event);

}  // namespace binsmith::explain
