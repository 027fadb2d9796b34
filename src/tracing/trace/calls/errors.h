// The kernel's error numbers, among them those that only a tracer sees.
#pragma once

#include <string_view>

namespace binsmith::trace {

// A call that a signal interrupted ends with one of these. The kernel then restarts it or makes the error EINTR.
bool is_restart(int number);

std::string_view error_text(int number);

}  // namespace binsmith::trace
