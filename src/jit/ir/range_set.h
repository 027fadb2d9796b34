// A set of addresses.
//
// A program that evaluates text adds and removes several small ranges for each snippet, so those are bits of their
// page, and cost no allocation.
#pragma once

#include <array>
#include <map>
#include <unordered_map>

#include "jit/ir/machine.h"

namespace binsmith::jit {

class RangeSet {
 public:
  void insert(Range range);
  void erase(Range range);

  // It may miss bytes that are in the set only by two ranges together.
  bool contains(uint64_t address, unsigned size) const;

 private:
  static constexpr uint64_t page_size = 4096;
  using Bits = std::array<uint64_t, page_size / 64>;

  static void fill(Bits& bits, uint64_t page, Range range, bool value);
  void erase_large(Range range);

  std::unordered_map<uint64_t, Bits> pages_;
  std::map<uint64_t, uint64_t> large_ends_;
};

}  // namespace binsmith::jit
