#include "explain/messages.h"

#include <algorithm>
#include <system_error>

#include "base/text.h"
#include "trace/calls/syscall.h"

namespace binsmith::explain {
namespace {

bool continues_a_name(char c) { return is_letter(c) || is_digit(c) || c == '_' || c == '-' || c == '+'; }

bool has_any(std::string_view line, std::initializer_list<std::string_view> cues) {
  const std::string text = lower_case(line);
  return std::ranges::any_of(cues, [&](std::string_view cue) { return contains(text, cue); });
}

}  // namespace

bool mentions(std::string_view line, std::string_view name) {
  for (size_t at = name.empty() ? std::string_view::npos : line.find(name); at != std::string_view::npos;
       at = line.find(name, at + 1)) {
    const std::string_view after = line.substr(at + name.size());
    // In "a.c:12: error", the name only says where.
    if (after.size() > 1 && after[0] == ':' && is_digit(after[1])) continue;
    const bool goes_on = !after.empty() && (continues_a_name(after[0]) || after[0] == '/' ||
                                            (after[0] == '.' && after.size() > 1 && continues_a_name(after[1])));
    if (!goes_on && (at == 0 || (!continues_a_name(line[at - 1]) && line[at - 1] != '.'))) return true;
  }
  return false;
}

bool gives_up(std::string_view line) {
  return has_any(line, {"cannot", "can't", "could not", "couldn't", "unable", "failed"});
}

bool complains(std::string_view line) {
  return gives_up(line) || has_any(line, {"not found", "no such", "missing", "no rule", "not exist", "denied"});
}

bool only_warns(std::string_view line) { return has_any(line, {"warning", "ignored"}); }

bool reports_a_child(std::string_view line) {
  return has_any(line,
                 {"fail", "exit", "status", "returned", "signal", "*** [", "*** wait", "did not", "calledprocess"});
}

bool is_cut(std::string_view line) { return line.ends_with("…"); }

bool tells_of(std::string_view line, std::string_view error) {
  constexpr size_t enough = 12;
  const std::string words = lower_case(error_words(error));
  return contains(line, error) || (!words.empty() && has_any(line, {is_cut(line) ? words.substr(0, enough) : words}));
}

std::string error_words(std::string_view error) {
  const std::optional<int> number = trace::error_number(error);
  return number ? std::generic_category().message(*number) : "";
}

bool says_nothing(std::string_view headline) {
  const std::string_view message = contains(headline, ": ") ? headline.substr(headline.find(": ") + 2) : headline;
  const size_t words = split(message, " ").size();
  const bool only_gives_up = words <= 4 && has_any(message, {"fail", "error", "abort", "wrong"});
  return (words <= 1 || only_gives_up) && std::ranges::none_of(message, [](char c) {
           return is_digit(c) || c == '\'' || c == '"' || c == '/' || c == ':';
         });
}

}  // namespace binsmith::explain
