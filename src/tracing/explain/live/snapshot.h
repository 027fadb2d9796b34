// Asks the kernel for the state of traced processes, which spares tracing every call that changes it.
#pragma once

#include "explain/waits.h"

namespace binsmith::explain {

// Empty if it is not open.
std::optional<Opened> opened_in(Tid thread, int descriptor);

// If `was_interrupted`, a signal may just have woken every thread.
Standstill live_standstill(const History& history, bool was_interrupted);

}  // namespace binsmith::explain
