// Reads values back from strace's notation. Logs are cut and mangled, so nothing here fails: what is missing is empty.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "trace/actions/action.h"

namespace binsmith::trace {

// Steps through a list whose items are separated by commas: a call's arguments, or the inside of [] or {}.
class Items {
 public:
  explicit Items(std::string_view list) : rest_(list) {}

  // With its "name=", if it has one. Empty at the end.
  std::string_view next();
  bool at_end() const { return rest_.empty(); }

 private:
  std::string_view rest_;
};

// An item without any "name=" before it.
std::string_view without_name(std::string_view item);

// The item at `index`, without any "name=" before it.
std::string_view argument(std::string_view list, size_t index);

// The value of the first "name=" at any depth.
std::string_view field(std::string_view text, std::string_view name);

// The items of "[a, b]" or "{a, b}".
std::vector<std::string_view> elements(std::string_view value);

// Decimal, hexadecimal or octal, whatever follows it.
std::optional<int64_t> number_in(std::string_view value);

// The first string in `value`, with its escapes undone.
std::optional<Quoted> string_in(std::string_view value);

// What -y adds to a descriptor: of "3</etc/hosts>", the path; of "4<pipe:[12]>", "pipe:[12]".
std::optional<std::string> target_in(std::string_view descriptor);

// Strings, targets and comments may hold commas and brackets of their own. If one starts at `at`, this is the place of
// its last character, or the size of the text if it does not end. Otherwise it is `at`.
size_t end_of_opaque(std::string_view text, size_t at);

}  // namespace binsmith::trace
