// Aligns two sequences: lines, rows of a hex dump, names.
//
// Myers' algorithm finds the shortest edit script in time that grows with the length times the number of edits, which
// is minutes for a million lines in shuffled blocks. So we start as patience diff does: items that occur once on each
// side are anchors, the longest run of anchors in the same order is kept, and the gaps are aligned in turn. Myers gets
// only the gaps without anchors, and looks a fixed number of edits ahead before it commits to its best path.
#include "diff/evidence/sequence.h"

#include <algorithm>
#include <bit>

#include "base/digest.h"

namespace binsmith::diff {
namespace {

using Id = uint32_t;
constexpr uint32_t none = UINT32_MAX;

// Anchors can nest one within another's gap, and each level costs a pass.
constexpr unsigned deepest_anchoring = 24;
constexpr ptrdiff_t lookahead = 160;

// Gives equal items equal small numbers, and returns how many there are.
size_t number_items(Both<std::span<const std::string_view>> items, Both<std::vector<Id>>& ids) {
  struct Slot {
    uint32_t check = 0;
    Id id = none;
  };
  std::vector<Slot> slots(std::bit_ceil((items.a.size() + items.b.size()) * 3 / 2 + 1));
  std::vector<const std::string_view*> distinct;
  std::vector<uint64_t> hashes;
  const size_t mask = slots.size() - 1;
  for (const Side side : sides) {
    hashes.resize(items[side].size());
    std::ranges::transform(items[side], hashes.begin(), fast_hash);
    ids[side].reserve(hashes.size());
    for (size_t index = 0; index < hashes.size(); ++index) {
      // The table is far larger than the cache.
      if (index + 8 < hashes.size()) __builtin_prefetch(&slots[hashes[index + 8] & mask]);
      const auto check = static_cast<uint32_t>(hashes[index] >> 32);
      size_t at = hashes[index] & mask;
      while (slots[at].id != none && (slots[at].check != check || *distinct[slots[at].id] != items[side][index])) {
        at = (at + 1) & mask;
      }
      if (slots[at].id == none) {
        slots[at] = {check, static_cast<Id>(distinct.size())};
        distinct.push_back(&items[side][index]);
      }
      ids[side].push_back(slots[at].id);
    }
  }
  return distinct.size();
}

size_t number_items(Both<std::span<const uint64_t>> hashes, Both<std::vector<Id>>& ids) {
  std::vector<Id> slots(std::bit_ceil((hashes.a.size() + hashes.b.size()) * 3 / 2 + 1), none);
  std::vector<uint64_t> distinct;
  distinct.reserve(hashes.a.size() + hashes.b.size());
  const size_t mask = slots.size() - 1;
  for (const Side side : sides) {
    ids[side].reserve(hashes[side].size());
    for (const uint64_t hash : hashes[side]) {
      size_t at = hash & mask;
      while (slots[at] != none && distinct[slots[at]] != hash) at = (at + 1) & mask;
      if (slots[at] == none) {
        slots[at] = static_cast<Id>(distinct.size());
        distinct.push_back(hash);
      }
      ids[side].push_back(slots[at]);
    }
  }
  return distinct.size();
}

using Anchor = Both<uint32_t>;

// The longest subsequence of `anchors`, which rise in a, that also rises in b.
std::vector<Anchor> longest_rising(const std::vector<Anchor>& anchors) {
  std::vector<uint32_t> pile_tops;
  std::vector<uint32_t> previous(anchors.size());
  const auto b_of = [&](uint32_t index) { return anchors[index].b; };
  for (uint32_t index = 0; index < anchors.size(); ++index) {
    const bool extends = pile_tops.empty() || b_of(pile_tops.back()) < b_of(index);
    const auto pile = extends ? pile_tops.end() : std::ranges::lower_bound(pile_tops, b_of(index), {}, b_of);
    previous[index] = pile == pile_tops.begin() ? none : pile[-1];
    (extends ? pile_tops.emplace_back() : *pile) = index;
  }
  std::vector<Anchor> run;
  for (uint32_t index = pile_tops.empty() ? none : pile_tops.back(); index != none; index = previous[index]) {
    run.push_back(anchors[index]);
  }
  std::ranges::reverse(run);
  return run;
}

class Aligner {
 public:
  template <typename Item>
  Aligner(Both<std::span<const Item>> items, const Budget& clock) : clock_(clock) {
    counts_.resize(number_items(items, ids_));
  }

  std::vector<Edit> run() {
    align({{0, ids_.a.size()}, {0, ids_.b.size()}}, 0);
    return std::move(edits_);
  }

 private:
  struct Count {
    Both<uint32_t> times{};
    uint32_t place_in_b = 0;
  };

  void emit(const Edit& edit) {
    if (edit.a.empty() && edit.b.empty()) return;
    if (!edits_.empty() && edits_.back().a.end == edit.a.begin && edits_.back().b.end == edit.b.begin) {
      edits_.back().a.end = edit.a.end;
      edits_.back().b.end = edit.b.end;
    } else {
      edits_.push_back(edit);
    }
  }

  void trim(Edit& region) const {
    auto& [a, b] = region;
    while (!a.empty() && !b.empty() && ids_.a[a.begin] == ids_.b[b.begin]) ++a.begin, ++b.begin;
    while (!a.empty() && !b.empty() && ids_.a[a.end - 1] == ids_.b[b.end - 1]) --a.end, --b.end;
  }

  // Empty if there are none and the two sides have too little in common to be worth aligning.
  std::optional<std::vector<Anchor>> find_anchors(const Edit& region) {
    for (size_t at = region.a.begin; at < region.a.end; ++at) counts_[ids_.a[at]] = {};
    for (size_t at = region.b.begin; at < region.b.end; ++at) counts_[ids_.b[at]] = {{}, static_cast<uint32_t>(at)};
    for (const Side side : sides) {
      for (size_t at = region[side].begin; at < region[side].end; ++at) ++counts_[ids_[side][at]].times[side];
    }
    std::vector<Anchor> anchors;
    Both<size_t> shared{};
    for (size_t at = region.a.begin; at < region.a.end; ++at) {
      const Count& count = counts_[ids_.a[at]];
      shared.a += count.times.b > 0 ? 1U : 0U;
      if (count.times.a == 1 && count.times.b == 1) anchors.push_back({static_cast<uint32_t>(at), count.place_in_b});
    }
    if (!anchors.empty()) return longest_rising(anchors);
    // Matching the braces and blank lines of two long, unrelated passages takes time, and only shreds the diff.
    for (size_t at = region.b.begin; at < region.b.end; ++at) shared.b += counts_[ids_.b[at]].times.a > 0 ? 1U : 0U;
    const bool is_long = region.a.size() + region.b.size() > lookahead;
    if (shared.a == 0 || (is_long && shared.a * 3 < region.a.size() && shared.b * 3 < region.b.size()))
      return std::nullopt;
    return anchors;
  }

  void align(Edit region, unsigned depth) {
    trim(region);
    const auto anchors = region.a.empty() || region.b.empty() ? std::nullopt : find_anchors(region);
    if (!anchors) {
      emit(region);
      return;
    }
    clock_.check_time();
    if (anchors->empty() || depth == deepest_anchoring) {
      while (!region.a.empty() && !region.b.empty()) advance(region);
      emit(region);
      return;
    }
    for (const Anchor& anchor : *anchors) {
      align({{region.a.begin, anchor.a}, {region.b.begin, anchor.b}}, depth + 1);
      region.a.begin = anchor.a + 1;
      region.b.begin = anchor.b + 1;
    }
    align(region, depth + 1);
  }

  // How far into a the best path with `edits` edits gets on diagonal k = x - y; negative if none is there.
  ptrdiff_t& reach(ptrdiff_t edits, ptrdiff_t k) {
    return reach_[static_cast<size_t>(edits * (edits + 1) / 2 + (k + edits) / 2)];
  }

  // Where the best path stands after its last edit, and whether that was a deletion.
  std::pair<ptrdiff_t, bool> last_step(ptrdiff_t edits, ptrdiff_t k, ptrdiff_t a_size, ptrdiff_t b_size) {
    const ptrdiff_t left = k > -edits ? reach(edits - 1, k - 1) : -1;
    const ptrdiff_t above = k < edits ? reach(edits - 1, k + 1) : -1;
    const ptrdiff_t by_deleting = left >= 0 && left < a_size ? left + 1 : -1;
    const ptrdiff_t by_inserting = above >= 0 && above - k <= b_size ? above : -1;
    return {std::max(by_deleting, by_inserting), by_deleting > by_inserting};
  }

  // One round of Myers' greedy search. It emits the path that got furthest, and moves the region's start to its end.
  void advance(Edit& region) {
    clock_.check_time();
    const Id* a = &ids_.a[region.a.begin];
    const Id* b = &ids_.b[region.b.begin];
    const auto a_size = static_cast<ptrdiff_t>(region.a.size());
    const auto b_size = static_cast<ptrdiff_t>(region.b.size());

    ptrdiff_t best_edits = 0;
    ptrdiff_t best_k = 0;
    ptrdiff_t furthest = -1;
    for (ptrdiff_t edits = 0; edits <= lookahead && furthest < a_size + b_size; ++edits) {
      reach_.resize(std::max(reach_.size(), static_cast<size_t>((edits + 1) * (edits + 2) / 2)));
      for (ptrdiff_t k = -edits; k <= edits; k += 2) {
        ptrdiff_t x = edits == 0 ? 0 : last_step(edits, k, a_size, b_size).first;
        while (x >= 0 && x < a_size && x - k < b_size && a[x] == b[x - k]) ++x;
        reach(edits, k) = x;
        if (x >= 0 && 2 * x - k > furthest) std::tie(furthest, best_edits, best_k) = std::tuple(2 * x - k, edits, k);
      }
    }

    std::vector<Edit> path;
    for (ptrdiff_t edits = best_edits, k = best_k; edits > 0; --edits) {
      const auto [x, deleted] = last_step(edits, k, a_size, b_size);
      const size_t in_a = region.a.begin + static_cast<size_t>(x);
      const size_t in_b = region.b.begin + static_cast<size_t>(x - k);
      path.push_back({{in_a - (deleted ? 1 : 0), in_a}, {in_b - (deleted ? 0 : 1), in_b}});
      k += deleted ? -1 : 1;
    }
    std::for_each(path.rbegin(), path.rend(), [&](const Edit& edit) { emit(edit); });
    region.a.begin += static_cast<size_t>(reach(best_edits, best_k));
    region.b.begin += static_cast<size_t>(reach(best_edits, best_k) - best_k);
  }

  const Budget& clock_;
  Both<std::vector<Id>> ids_;
  std::vector<Count> counts_;
  std::vector<ptrdiff_t> reach_;
  std::vector<Edit> edits_;
};

}  // namespace

std::vector<Edit> diff_sequences(Both<std::span<const std::string_view>> items, const Budget& clock) {
  return Aligner(items, clock).run();
}

std::vector<Edit> diff_hashes(Both<std::span<const uint64_t>> hashes, const Budget& clock) {
  return Aligner(hashes, clock).run();
}

}  // namespace binsmith::diff
