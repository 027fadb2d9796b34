// Pairing by index makes one removal at the front a change of every item. Aligning equal items mends that, but not if
// the items were edited too, as when a list of packages loses one and all others get a new version. And comparing each
// item with every other takes quadratic time.
//
// So items pair in rounds, each of which takes what the last one left:
//
// 1. Equal items that keep their order.
// 2. Equal items anywhere, and then those that are equal but for the order within them.
// 3. Items that share a value which no other item has, such as a name.
// 4. Items that lie between the same two pairs: in order if they are as many, and otherwise by likeness.
//
// Hashes only choose the pairs. Whoever asks for them compares their items.
#include "diff/evidence/json_items.h"

#include <algorithm>
#include <array>
#include <map>
#include <unordered_map>

#include "base/digest.h"
#include "diff/evidence/sequence.h"

namespace binsmith::diff {
namespace {

constexpr size_t unpaired = ItemPair::absent;

uint64_t joined_hash(uint64_t first, uint64_t second) {
  const std::array both = {first, second};
  return fast_hash({reinterpret_cast<const char*>(both.data()), sizeof both});
}

// The order of keys never counts.
uint64_t hash_of_value(const Json& value, bool counts_order) {
  const bool is_ordered = counts_order && value.kind == Json::Kind::array;
  uint64_t sum = fast_hash(value.text) + static_cast<uint64_t>(value.kind);
  for (const Json& item : value.items)
    sum += joined_hash(is_ordered ? sum : fast_hash(item.key), hash_of_value(item, counts_order));
  return sum;
}

// A long text counts by its start, for the same reason as in add_first_leaves.
uint64_t hash_of_leaf(const Json& leaf) {
  return joined_hash(fast_hash(clamped(leaf.key, 0, KiB)), fast_hash(clamped(leaf.text, 0, KiB)));
}

// Visits each string and literal within a value, with a hash of it and its key.
template <typename Visit>
void for_each_leaf(const Json& value, const Visit& visit) {
  for (const Json& item : value.items) {
    if (item.items.empty()) visit(hash_of_leaf(item), item);
    for_each_leaf(item, visit);
  }
}

// One large item may be tried against many small ones, so only its start is looked at.
void add_first_leaves(const Json& value, std::vector<uint64_t>& leaves) {
  constexpr size_t most = 64;
  for (auto item = value.items.begin(); item != value.items.end() && leaves.size() < most; ++item) {
    if (item->items.empty()) leaves.push_back(hash_of_leaf(*item));
    add_first_leaves(*item, leaves);
  }
}

class ItemPairer {
 public:
  ItemPairer(Both<const Json*> arrays, const Budget& clock) : arrays_(arrays), clock_(clock) {
    for (const Side side : sides) {
      partners_[side].assign(size(side), unpaired);
      for (const Json& each : arrays[side]->items) hashes_[side].push_back(hash_of_value(each, true));
    }
    is_moved_.resize(size(Side::a));
  }

  std::vector<ItemPair> run() {
    pair_equals_in_order();
    const auto left = for_both([&](Side side) { return unpaired_in(side, {0, size(side)}); });
    if (left.a.size() == 1 && left.same()) {
      // One edit deep within a document comes here at each level, so it must not pay for the other rounds.
      pair(left.a.front(), left.b.front());
    } else if (!left.a.empty() && !left.b.empty()) {
      pair_equals_anywhere(true);
      pair_equals_anywhere(false);
      pair_by_rare_values();
      for (const Edit& gap : mark_moves()) pair_within(gap);
    }
    return listed();
  }

 private:
  size_t size(Side side) const { return arrays_[side]->items.size(); }
  const Json& item(Side side, size_t index) const { return arrays_[side]->items[index]; }

  void pair(size_t a, size_t b) {
    partners_.a[a] = b;
    partners_.b[b] = a;
  }

  std::vector<size_t> unpaired_in(Side side, Range range) const {
    std::vector<size_t> indexes;
    for (size_t at = range.begin; at < range.end; ++at) {
      if (partners_[side][at] == unpaired) indexes.push_back(at);
    }
    return indexes;
  }

  void pair_equals_in_order() {
    std::vector<Edit> edits = diff_hashes({hashes_.a, hashes_.b}, clock_);
    // Among many equal items, such as zeros, two edits in place can also be spelled as an insertion and a removal.
    if (size(Side::a) == size(Side::b)) {
      std::vector<Edit> in_place;
      size_t edited = 0;
      for (const Edit& edit : edits) edited += edit.a.size();
      for (size_t at = 0; at < size(Side::a) && in_place.size() <= edited; ++at) {
        if (hashes_.a[at] != hashes_.b[at]) in_place.push_back({{at, at + 1}, {at, at + 1}});
      }
      if (in_place.size() <= edited) edits = std::move(in_place);
    }
    edits.push_back(for_both([&](Side side) { return Range{size(side), size(side)}; }));
    Both<size_t> next{};
    for (const Edit& edit : edits) {
      while (next.a < edit.a.begin) pair(next.a++, next.b++);
      next = edit.map(&Range::end);
    }
  }

  void pair_equals_anywhere(bool counts_order) {
    const auto left = for_both([&](Side side) {
      std::multimap<uint64_t, size_t> by_hash;
      for (const size_t at : unpaired_in(side, {0, size(side)}))
        by_hash.emplace(counts_order ? hashes_[side][at] : hash_of_value(item(side, at), false), at);
      return by_hash;
    });
    const auto hash = [](const auto& entry) { return entry.first; };
    const bool is_shuffled = std::ranges::equal(left.a, left.b, {}, hash, hash);
    std::unordered_map<uint64_t, size_t> counts;
    for (const uint64_t each : hashes_.a) ++counts[each];
    for (auto a = left.a.begin(), b = left.b.begin(); a != left.a.end() && b != left.b.end();) {
      if (a->first != b->first) {
        ++(a->first < b->first ? a : b);
        continue;
      }
      // In a table of numbers, one that is gone here and new there has seldom moved.
      if (is_shuffled || item(Side::a, a->second).kind != Json::Kind::literal || counts[hashes_.a[a->second]] == 1)
        pair(a->second, b->second);
      ++a, ++b;
    }
  }

  void pair_by_rare_values() {
    constexpr size_t several = unpaired - 1;
    std::unordered_map<uint64_t, Both<size_t>> owners;
    for (const Side side : sides) {
      for (size_t at = 0; at < size(side); ++at) {
        for_each_leaf(item(side, at), [&](uint64_t hash, const Json& /*leaf*/) {
          size_t& owner = owners.try_emplace(hash, unpaired, unpaired).first->second[side];
          owner = owner == unpaired || owner == at ? at : several;
        });
      }
    }
    clock_.check_time();
    struct Vote {
      size_t weight = 0;
      Both<size_t> indexes{};
    };
    std::vector<Vote> votes;
    for (const size_t a : unpaired_in(Side::a, {0, size(Side::a)})) {
      std::map<size_t, size_t> weights;
      for_each_leaf(item(Side::a, a), [&](uint64_t hash, const Json& leaf) {
        // A number may only be the item's place in the list, so a string says more.
        if (const Both<size_t> owner = owners.at(hash); owner.a == a && owner.b < several)
          weights[owner.b] += leaf.kind == Json::Kind::string ? 4 + std::min<size_t>(leaf.text.size(), 12) : 1;
      });
      for (const auto& [b, weight] : weights) votes.push_back({weight, {a, b}});
    }
    std::ranges::stable_sort(votes, std::greater(), &Vote::weight);
    for (const auto& [weight, indexes] : votes) {
      if (partners_.a[indexes.a] == unpaired && partners_.b[indexes.b] == unpaired) pair(indexes.a, indexes.b);
    }
  }

  // From 0 to 1: the share of their values that two items have in common, or of their text.
  double likeness(size_t in_a, size_t in_b) const {
    const Json& a = item(Side::a, in_a);
    const Json& b = item(Side::b, in_b);
    if (hashes_.a[in_a] == hashes_.b[in_b]) return 1;
    const auto share = [](size_t common, size_t total) {
      return total == 0 ? 0 : 2 * static_cast<double>(common) / static_cast<double>(total);
    };
    if (a.kind != b.kind || a.kind == Json::Kind::literal) return 0;
    if (a.kind == Json::Kind::string) {
      const size_t head = common_prefix(a.text, b.text);
      return share(head + common_suffix(Bytes(a.text).substr(head), Bytes(b.text).substr(head)),
                   a.text.size() + b.text.size());
    }
    Both<std::vector<uint64_t>> leaves;
    add_first_leaves(a, leaves.a);
    add_first_leaves(b, leaves.b);
    for (const Side side : sides) std::ranges::sort(leaves[side]);
    std::vector<uint64_t> common;
    std::ranges::set_intersection(leaves.a, leaves.b, std::back_inserter(common));
    return share(common.size(), leaves.a.size() + leaves.b.size());
  }

  // The longest run of pairs that keep their order stays, and the others have moved. Returns the gaps in that run.
  std::vector<Edit> mark_moves() {
    Both<std::vector<uint64_t>> ids;
    for (size_t at = 0; at < size(Side::a); ++at) ids.a.push_back(at);
    for (const size_t a : partners_.b) ids.b.push_back(a != unpaired ? a : size(Side::a) + ids.b.size());
    std::vector<Edit> gaps = diff_hashes({ids.a, ids.b}, clock_);
    for (const Edit& gap : gaps) {
      for (size_t a = gap.a.begin; a < gap.a.end; ++a) {
        const size_t b = partners_.a[a];
        if (b == unpaired) continue;
        is_moved_[a] =
            likeness(a, b) >= 0.5 || hash_of_value(item(Side::a, a), false) == hash_of_value(item(Side::b, b), false);
        if (!is_moved_[a]) partners_.a[a] = partners_.b[b] = unpaired;  // They shared a value by chance.
      }
    }
    return gaps;
  }

  void pair_within(const Edit& gap) {
    constexpr ptrdiff_t most_tried = 16;
    const auto left = for_both([&](Side side) { return unpaired_in(side, gap[side]); });
    const Side fewer = left.a.size() <= left.b.size() ? Side::a : Side::b;
    const std::vector<size_t>& others = left[other(fewer)];
    const bool are_as_many = left.a.size() == left.b.size();
    auto next = others.begin();
    for (const size_t own : left[fewer]) {
      clock_.check_time();
      const auto likeness_to = [&](size_t theirs) {
        return fewer == Side::a ? likeness(own, theirs) : likeness(theirs, own);
      };
      const auto end = next + std::min(are_as_many ? 1 : most_tried, others.end() - next);
      const auto best = std::ranges::max_element(next, end, {}, likeness_to);
      if (best == end || (!are_as_many && likeness_to(*best) < 0.5)) continue;
      fewer == Side::a ? pair(own, *best) : pair(*best, own);
      next = best + 1;
    }
  }

  std::vector<ItemPair> listed() const {
    std::vector<ItemPair> pairs;
    size_t next_in_b = 0;
    const auto add_new_before = [&](size_t end) {
      for (; next_in_b < end; ++next_in_b) {
        if (partners_.b[next_in_b] == unpaired) pairs.push_back({{unpaired, next_in_b}});
      }
    };
    for (size_t a = 0; a < size(Side::a); ++a) {
      if (partners_.a[a] != unpaired && !is_moved_[a]) add_new_before(partners_.a[a]);
      pairs.push_back({{a, partners_.a[a]}, is_moved_[a]});
    }
    add_new_before(size(Side::b));
    return pairs;
  }

  Both<const Json*> arrays_;
  const Budget& clock_;
  Both<std::vector<uint64_t>> hashes_;
  Both<std::vector<size_t>> partners_;
  std::vector<bool> is_moved_;  // By A's index.
};

}  // namespace

std::vector<ItemPair> pair_items(Both<const Json*> arrays, const Budget& clock) {
  return ItemPairer(arrays, clock).run();
}

}  // namespace binsmith::diff
