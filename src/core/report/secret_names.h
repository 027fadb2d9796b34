// Whether a name, such as a variable's or an option's, says that its value is a secret; and whether a value can be one.
#pragma once

#include <cstdint>
#include <string_view>

namespace binsmith::report {

// What stands in a report for a secret that has no variable's name to go by. A shell takes it as a plain word.
inline constexpr std::string_view redacted = "REDACTED";

// "password" is certain. "key" is possible, and leaves it to the value.
enum class Secrecy : uint8_t { none, possible, certain };

Secrecy secrecy_of(std::string_view name);

// False for a path, a switch such as "false", and a reference such as "$TOKEN".
bool is_secret(Secrecy secrecy, std::string_view value);

// It is a number, or words with dashes or the like between them, and so may stand anywhere by chance.
bool is_wordy(std::string_view value);

// It is long enough, and mixed enough, not to be a word or a number.
bool looks_random(std::string_view value);

// People choose those, so even a plain word may be one.
bool names_a_password(std::string_view name);

// As the names of environment variables are by custom.
bool is_in_capitals(std::string_view name);

// `list` has a space before and after each word.
bool is_listed(std::string_view word, std::string_view list);

}  // namespace binsmith::report
