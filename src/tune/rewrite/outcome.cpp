#include "rewrite/outcome.h"

#include <fnmatch.h>

#include "base/error.h"
#include "base/text.h"
#include "symbols/demangle.h"

namespace binsmith::rewrite {
namespace {

bool matches(const std::string& pattern, const program::Function& function, std::string_view known_name) {
  const auto address = [](std::string_view text) {
    return text.starts_with("0x") ? parse_number(text.substr(2), 16) : std::nullopt;
  };
  const auto [first, last] = cut(pattern, '-');
  if (address(pattern)) return function.contains(*address(pattern));
  if (address(first) && address(last))
    return function.address() >= *address(first) && function.address() <= *address(last);
  const std::string symbol = known_name.empty() ? fmt::format("sub_{:x}", function.address()) : std::string(known_name);
  const auto is_match = [&](const std::string& name) {
    return name == pattern || fnmatch(pattern.c_str(), name.c_str(), 0) == 0;
  };
  return is_match(symbol) || is_match(symbols::demangle(symbol));
}

}  // namespace

std::vector<bool> chosen_functions(const Original& original, const Choice& choice) {
  const std::span<const program::Function> functions = original.program().functions();
  std::vector<bool> is_chosen(functions.size());
  for (size_t index = 0; index < functions.size(); ++index)
    is_chosen[index] = choice.only.empty() && !functions[index].is_stub;
  for (const bool is_wanted : {true, false}) {
    for (const std::string& pattern : is_wanted ? choice.only : choice.skip) {
      bool has_match = false;
      for (size_t index = 0; index < functions.size(); ++index) {
        if (functions[index].is_stub || !matches(pattern, functions[index], original.name_of(functions[index])))
          continue;
        is_chosen[index] = is_wanted;
        has_match = true;
      }
      if (!has_match)
        throw Error("no function of {} matches {}; binsmith inspect --functions lists them", original.path(), pattern);
    }
  }
  return is_chosen;
}

Outcome outcome_of(const Original& original, std::span<const Copy> copies) {
  Outcome outcome;
  for (size_t index = 0; index < copies.size(); ++index) {
    const program::Function& function = original.program().functions()[index];
    const Copy& copy = copies[index];
    if (function.is_stub) continue;
    outcome.functions += 1;
    outcome.rewritten += copy.exists() ? 1U : 0U;
    if (copy.reason != Reason::none && copy.reason != Reason::cold)
      (copy.exists() ? outcome.partial : outcome.skipped)
          .push_back({symbols::demangle(original.name_of(function)), function.address(), copy.reason});
  }
  return outcome;
}

}  // namespace binsmith::rewrite
