#pragma once

#include <algorithm>
#include <functional>
#include <vector>

namespace binsmith {

// A stable sort that takes one pass for each doubling of the runs that are already in order. What is gathered from a
// few tables of a program, each by address, has few of them.
template <typename Item, typename Key>
void merge_runs(std::vector<Item>& items, Key key) {
  std::vector<typename std::vector<Item>::iterator> ends = {items.begin()};
  const auto merge_last_two = [&] {
    const auto middle = ends.end()[-2];
    const auto first = std::ranges::upper_bound(ends.end()[-3], middle, std::invoke(key, *middle), {}, key);
    std::ranges::inplace_merge(first, middle, ends.back(), {}, key);
    ends.erase(ends.end() - 2);
  };
  while (ends.back() != items.end()) {
    ends.push_back(std::ranges::is_sorted_until(ends.back(), items.end(), {}, key));
    while (ends.size() > 2 && ends.end()[-2] - ends.end()[-3] <= 2 * (ends.back() - ends.end()[-2])) merge_last_two();
  }
  while (ends.size() > 2) merge_last_two();
}

}  // namespace binsmith
