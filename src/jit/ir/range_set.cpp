#include "jit/ir/range_set.h"

#include <algorithm>
#include <utility>

namespace binsmith::jit {

void RangeSet::fill(Bits& bits, uint64_t page, Range range, bool value) {
  const uint64_t first = page * page_size;
  if (range.end <= first) return;
  const uint64_t end = std::min(range.end - first, page_size);
  for (uint64_t at = std::max(range.start, first) - first; at < end; at += 64 - at % 64) {
    const uint64_t mask = ~uint64_t{0} >> (64 - std::min(end - at, 64 - at % 64)) << at % 64;
    bits[at / 64] = value ? bits[at / 64] | mask : bits[at / 64] & ~mask;
  }
}

void RangeSet::insert(Range range) {
  if (range.start >= range.end) return;
  if (range.end - range.start > page_size) {
    erase_large(range);
    large_ends_[range.start] = range.end;
    return;
  }
  for (uint64_t page = range.start / page_size; page <= (range.end - 1) / page_size; ++page)
    fill(pages_[page], page, range, true);
}

void RangeSet::erase(Range range) {
  if (range.start >= range.end) return;
  erase_large(range);
  if ((range.end - range.start) / page_size > pages_.size()) {
    for (auto& [page, bits] : pages_) fill(bits, page, range, false);
    return;
  }
  for (uint64_t page = range.start / page_size; page <= (range.end - 1) / page_size; ++page) {
    if (const auto found = pages_.find(page); found != pages_.end()) fill(found->second, page, range, false);
  }
}

void RangeSet::erase_large(Range range) {
  auto next = large_ends_.lower_bound(range.start);
  if (next != large_ends_.begin() && std::prev(next)->second > range.start)
    next = large_ends_.emplace_hint(next, range.start, std::exchange(std::prev(next)->second, range.start));
  while (next != large_ends_.end() && next->first < range.end) {
    const uint64_t end = next->second;
    next = large_ends_.erase(next);
    if (end > range.end) large_ends_.emplace_hint(next, range.end, end);
  }
}

bool RangeSet::contains(uint64_t address, unsigned size) const {
  const auto after = large_ends_.upper_bound(address);
  if (after != large_ends_.begin() && Range{std::prev(after)->first, std::prev(after)->second}.contains(address, size))
    return true;
  for (uint64_t at = address; at < address + size; ++at) {
    const auto found = pages_.find(at / page_size);
    if (found == pages_.end() || (found->second[at % page_size / 64] >> at % 64 & 1) == 0) return false;
  }
  return true;
}

}  // namespace binsmith::jit
