#include "abi/details.h"
#include "base/error.h"
#include "base/text.h"

namespace binsmith::abi {

std::string spell_change(const Type& before, const Type& after, bool is_c) {
  constexpr size_t widest_type = 48;
  std::string old = spell(before, is_c);
  std::string now = spell(after, is_c);
  // Long names of templates would otherwise be cut before they differ.
  if (const size_t common = common_prefix(old, now); common > widest_type - 12 && old != now) {
    const size_t start = old.find_last_of(" <(", common - 12) + 1;
    if (start > 0) {
      old.replace(0, start, "…");
      now.replace(0, start, "…");
    }
  }
  return fmt::format("{} → {}", elide_end(old, widest_type), elide_end(now, widest_type));
}

Details compare_signatures(const Signature& before, const Signature& after, const Route& route, Matcher& matcher) {
  const bool is_c = route.user->is_c;
  const std::vector<Type>& old = before.parameters;
  const std::vector<Type>& now = after.parameters;
  Details details;
  if (const Harm harm = matcher.match_results(before.result, after.result, route); harm != Harm::none)
    details.push_back({"result " + spell_change(before.result, after.result, is_c), harm == Harm::breaking});

  // Where parameters came or went, those after them pair up from the end.
  size_t paired = std::min(old.size(), now.size());
  size_t paired_at_end = 0;
  if (old.size() != now.size()) {
    Route test = route;
    test.is_only_a_test = true;
    size_t same = 0;
    while (same < paired && matcher.match(old[same], now[same], test) != Harm::breaking) ++same;
    paired_at_end = paired - same;
    paired = same;
  }
  const auto compare = [&](size_t from, size_t to) {
    if (const Harm harm = matcher.match(old[from], now[to], route); harm != Harm::none) {
      details.push_back(
          {fmt::format("parameter {} {}", to + 1, spell_change(old[from], now[to], is_c)), harm == Harm::breaking});
    }
  };
  for (size_t i = 0; i < paired; ++i) compare(i, i);
  for (size_t i = paired; i < old.size() - paired_at_end; ++i)
    details.push_back({fmt::format("parameter {} ({}) removed", i + 1, spell(old[i], is_c)), true});
  for (size_t i = paired; i < now.size() - paired_at_end; ++i)
    details.push_back({fmt::format("parameter {} ({}) added", i + 1, spell(now[i], is_c)), true});
  for (size_t i = paired_at_end; i > 0; --i) compare(old.size() - i, now.size() - i);
  if (before.is_variadic != after.is_variadic)
    details.push_back({after.is_variadic ? "now variadic" : "no longer variadic", true});
  return details;
}

}  // namespace binsmith::abi
