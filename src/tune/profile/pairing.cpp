#include "profile/pairing.h"

#include <algorithm>

namespace binsmith::profile {

void Pairing::by_key(const Key& of_old, const Key& of_new) {
  using Keyed = std::pair<uint64_t, uint32_t>;
  const auto unpaired = [](const std::vector<uint32_t>& partners, const Key& key_of) {
    std::vector<Keyed> items;
    for (uint32_t item = 0; item < partners.size(); ++item) {
      if (const uint64_t key = partners[item] == none ? key_of(item) : 0) items.emplace_back(key, item);
    }
    std::ranges::sort(items);
    return items;
  };
  const std::vector<Keyed> old_items = unpaired(new_of_, of_old), new_items = unpaired(old_of_, of_new);
  for (auto first = old_items.begin(); first != old_items.end();) {
    const auto olds = std::ranges::equal_range(first, old_items.end(), first->first, {}, &Keyed::first);
    const auto news = std::ranges::equal_range(new_items, first->first, {}, &Keyed::first);
    for (std::ptrdiff_t at = 0; olds.size() == news.size() && at < std::ssize(olds); ++at)
      pair(olds[at].second, news[at].second);
    first = olds.end();
  }
}

void Pairing::by_neighbours(const Key& of_old, const Key& of_new) {
  for (uint32_t start = 0; start < new_of_.size(); ++start) {
    if (new_of_[start] == none) continue;
    for (const uint32_t step : {1U, -1U}) {
      for (uint32_t old_item = start + step, new_item = new_of_[start] + step;
           old_item < new_of_.size() && new_item < old_of_.size() && new_of_[old_item] == none &&
           old_of_[new_item] == none && of_old(old_item) == of_new(new_item);
           old_item += step, new_item += step)
        pair(old_item, new_item);
    }
  }
}

}  // namespace binsmith::profile
