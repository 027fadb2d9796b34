// What the functions that a string is passed to show it to be.
#pragma once

#include "diff/kinds/elf/string_trail.h"

namespace binsmith::diff {

// It is the file's name in a failed assertion, or is printed as "%s:%d" prints a file and line.
bool reports_source_location(const Call& call);

// It goes to a function that opens, runs or loads what it names.
bool is_followed(const Call& call);

// Of a function's symbol: it can turn a string into a date, or into a number.
bool parses_dates(std::string_view function);
bool parses_numbers(std::string_view function);

// What a format prints before it. Empty if the call has none.
Bytes words_before(const Call& call);

// The program compares or parses it, or prints it among words such as "valid until".
bool takes_for_data(const Call& call);

}  // namespace binsmith::diff
