#pragma once

#include <algorithm>
#include <map>
#include <vector>

#include "diff/both.h"

namespace binsmith::diff {

// Pairs the items that have equal keys, and several of one key in order. The pairs come in A's order, and then what
// only B has, by key. One of a pair is null if the other has no partner.
template <typename Items, typename KeyOf>
auto pair_by_key(Items& a, Items& b, KeyOf key_of) {
  using Pointer = decltype(a.data());
  std::vector<Both<Pointer>> pairs;
  pairs.reserve(a.size());
  if (std::ranges::equal(a, b, {}, key_of, key_of)) {
    for (size_t at = 0; at < a.size(); ++at) pairs.push_back({&a[at], &b[at]});
    return pairs;
  }
  std::multimap<std::decay_t<std::invoke_result_t<KeyOf, decltype(a[0])>>, Pointer> unpaired;
  for (auto& item : b) unpaired.emplace(std::invoke(key_of, item), &item);
  for (auto& item : a) {
    const auto& key = std::invoke(key_of, item);
    const auto partner = unpaired.lower_bound(key);
    const bool found = partner != unpaired.end() && partner->first == key;
    pairs.push_back({&item, found ? unpaired.extract(partner).mapped() : nullptr});
  }
  for (const auto& [key, item] : unpaired) pairs.push_back({nullptr, item});
  return pairs;
}

}  // namespace binsmith::diff
