// The kernel filter that stops only the calls that are selected, and those that the tracer itself must see.
#pragma once

#include "trace/live/watch.h"

namespace binsmith::trace {

// What it passes to the tracer, to tell its stops from those of a program's own filter.
inline constexpr uint32_t our_filters_mark = 0xb175;

// In the process that is to be traced. Whether it worked shows in the stops that the tracer gets.
void install_filter(const Watch& watch);

// Whether a command would do and show the same under it as under plain ptrace.
bool is_filter_harmless();

}  // namespace binsmith::trace
