// The call that a signal has brought a thread out of, where /proc no longer shows it.
#pragma once

#include <optional>

#include "trace/calls/call.h"

namespace binsmith::explain {

struct RawCall {
  uint64_t number = 0;
  trace::Registers arguments{};
};

// Empty unless the thread is stopped for us, and was in a call.
std::optional<RawCall> interrupted_call(trace::Tid thread);

}  // namespace binsmith::explain
