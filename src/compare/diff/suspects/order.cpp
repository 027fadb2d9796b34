#include "diff/suspects/order.h"

#include "base/text.h"

namespace binsmith::diff {
namespace {

// The items between the first difference and the last.
Both<std::vector<Bytes>> differing_items(Both<Bytes> texts, std::string_view separators) {
  const size_t start = texts.a.substr(0, common_prefix(texts.a, texts.b)).find_last_of(separators) + 1;
  const Bytes same_end = texts.a.substr(texts.a.size() - common_suffix(texts.a.substr(start), texts.b.substr(start)));
  const size_t tail = same_end.size() - std::min(same_end.find_first_of(separators), same_end.size());
  return texts.map([&](Bytes text) {
    std::vector<Bytes> items = split(text.substr(start, text.size() - start - tail), separators);
    for (Bytes& item : items) item = trim(item);
    std::erase(items, "");
    return items;
  });
}

// Swapped arguments or coordinates are an edit, and so is "a - b" against "b - a".
bool are_like_a_list(const std::vector<Bytes>& items, Bytes text) {
  const auto has_letter = [](Bytes item) { return std::ranges::any_of(item, is_letter); };
  const Bytes before(text.begin(), items.front().begin());
  const size_t bracket = before.find_last_of("()\n");
  const bool is_in_call =
      bracket != Bytes::npos && bracket > 0 && before[bracket] == '(' && is_word_character(before[bracket - 1]);
  return items.size() >= 5 || (!is_in_call && std::ranges::all_of(items, has_letter));
}

}  // namespace

bool is_reordered_list(Both<Bytes> texts) {
  const auto weight = [](Bytes text) {
    uint64_t sum = 0;
    for (const char c : text)
      sum += is_word_character(c) ? uint64_t{static_cast<uint8_t>(c)} * static_cast<uint8_t>(c) : 0;
    return sum;
  };
  if (!texts.map(weight).same()) return false;
  // With blanks as separators, "width = 3, height = 4" would have the items of "width = 4, height = 3".
  for (const std::string_view separators : {"\n", ",;|()[]{}\n", ",;|()[]{}\n\"' \t=:<>"}) {
    Both<std::vector<Bytes>> items = differing_items(texts, separators);
    if (items.same() || items.a.size() != items.b.size() || !are_like_a_list(items.a, texts.a)) continue;
    const Bytes span(items.a.front().begin(), items.a.back().end());
    const bool has_pairs =
        contains(separators, "=") && (contains(span, " = ") || contains(span, ": ")) && items.a.size() < 12;
    for (const Side side : sides) std::ranges::sort(items[side]);
    if (items.same() && !has_pairs) return true;
  }
  return false;
}

}  // namespace binsmith::diff
