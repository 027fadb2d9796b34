// Tells a log from other text. Source code, formulas and a program's output can all say "name(arguments) = 0".
#pragma once

#include "trace/log/record.h"

namespace binsmith::trace::log {

// A log may be of any architecture and any age, so a name that is not known proves nothing.
bool is_familiar_call(std::string_view name);

// Whether a call without a pid or a stamp has anything that marks it as a system call.
bool looks_like_system_call(const Record& call);

// What a file that starts like this is instead of a log, as the end of a sentence. Empty if its start does not tell.
std::string_view other_format(Bytes start);

}  // namespace binsmith::trace::log
