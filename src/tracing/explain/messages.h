// What can be told from a line that a program printed. The cues are English.
#pragma once

#include <string>
#include <string_view>

namespace binsmith::explain {

// As a whole name, and not as a part of another.
bool mentions(std::string_view line, std::string_view name);

bool gives_up(std::string_view line);   // "cannot ..."
bool complains(std::string_view line);  // That, or "... not found".
bool only_warns(std::string_view line);

// As "ld returned 1 exit status" does.
bool reports_a_child(std::string_view line);

// "operation failed" leaves the cause open. "line 3: bad value" does not.
bool says_nothing(std::string_view headline);

// Whether the log left out its end.
bool is_cut(std::string_view line);

// Whether it gives this error, by its symbol or in words.
bool tells_of(std::string_view line, std::string_view error);

// The error's own words: "No such file or directory". Empty if this machine does not know it.
std::string error_words(std::string_view error);

}  // namespace binsmith::explain
