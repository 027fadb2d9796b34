// A log that stops before its command ends, such as the last lines that somebody pasted.
#pragma once

#include "explain/cause.h"
#include "explain/record/history.h"

namespace binsmith::explain {

// The best that it supports. Empty if it shows a program at ordinary work.
std::optional<Cause> explain_excerpt(const History& history);

}  // namespace binsmith::explain
