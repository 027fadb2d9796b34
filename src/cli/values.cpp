#include "cli/values.h"

#include <fmt/ranges.h>

#include <algorithm>
#include <charconv>

#include "base/text.h"

namespace binsmith::cli {

uint64_t read_count(std::string_view text, uint64_t least, uint64_t most) {
  const std::optional<uint64_t> count = parse_number(text);
  if (!count) throw Error("expected a whole number, not '{}'", text);
  if (*count < least) throw Error("it must be at least {}", least);
  if (*count > most) throw Error("it must be at most {}", with_commas(most));
  return *count;
}

uint64_t read_size(std::string_view text) {
  const size_t digits = std::min(text.find_first_not_of("0123456789"), text.size());
  const std::optional<uint64_t> count = parse_number(text.substr(0, digits));
  const std::string unit = lower_case(trim(text.substr(digits)));
  const size_t power = unit.empty() ? 0 : std::string_view("bkmgt").find(unit[0]);
  const bool is_unit =
      power != std::string_view::npos && (unit.size() <= 1 || unit.substr(1) == "b" || unit.substr(1) == "ib");
  if (!count || !is_unit || *count > UINT64_MAX >> (10 * power))
    throw Error("expected a size such as 4096, 64M or 2GiB, not '{}'", text);
  return *count << (10 * power);
}

double read_seconds(std::string_view text) {
  double seconds = -1;
  if (std::from_chars(text.begin(), text.end(), seconds).ptr != text.end() || !(seconds >= 0)) {
    throw Error("expected a number of seconds, not '{}'", text);
  }
  return seconds;
}

size_t read_choice(std::string_view text, const std::vector<std::string_view>& choices) {
  const auto found = std::ranges::find(choices, text);
  if (found == choices.end()) throw Error("'{}' is not one of {}", text, fmt::join(choices, ", "));
  return static_cast<size_t>(found - choices.begin());
}

}  // namespace binsmith::cli
