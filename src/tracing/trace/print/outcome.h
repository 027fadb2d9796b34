#pragma once

#include "trace/event.h"

namespace binsmith::trace {

// Of a return. An error number that has no name shows only in the result.
inline bool has_failed(const Event& event) { return !event.error.empty() || event.result == "-1"; }

}  // namespace binsmith::trace
