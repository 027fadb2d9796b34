// What the functions that a string is passed to show it to be.
#pragma once

#include "diff/elf/uses.h"

namespace binsmith::diff {

// It is the file's name in a failed assertion, or is printed as "%s:%d" prints a file and line.
bool reports_source_location(const Call& call);

// All that the program does with it is known, and is to write it out.
bool is_only_shown(const Fate& fate);

// Of a function's symbol: it opens, runs or loads what a path names; it reads the clock or parses a date.
bool follows_paths(std::string_view function);
bool handles_dates(std::string_view function);

// The program compares or parses it, or prints it among words such as "valid until".
bool takes_for_data(const Call& call);

}  // namespace binsmith::diff
