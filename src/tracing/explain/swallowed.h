// A failure that a run's status of 0 hides.
#pragma once

#include "explain/cause.h"
#include "explain/record/history.h"

namespace binsmith::explain {

std::optional<Cause> swallowed_failure(const History& history);

}  // namespace binsmith::explain
