// Pairs the items of an old list with those of a new one, by ever weaker evidence.
#pragma once

#include <cstdint>
#include <functional>
#include <vector>

namespace binsmith::profile {

class Pairing {
 public:
  static constexpr uint32_t none = UINT32_MAX;

  // Of an item's index. Zero is no key.
  using Key = std::function<uint64_t(uint32_t)>;

  Pairing(size_t old_size, size_t new_size) : new_of_(old_size, none), old_of_(new_size, none) {}

  // Pairs, in order, the unpaired items of a key that both lists have equally often.
  void by_key(const Key& of_old, const Key& of_new);

  // Pairs the unpaired neighbours of each pair, for as long as they have the same key.
  void by_neighbours(const Key& of_old, const Key& of_new);

  void pair(uint32_t old_item, uint32_t new_item) { old_of_[new_of_[old_item] = new_item] = old_item; }
  uint32_t new_of(uint32_t old_item) const { return old_item < new_of_.size() ? new_of_[old_item] : none; }
  uint32_t old_of(uint32_t new_item) const { return old_of_[new_item]; }

 private:
  std::vector<uint32_t> new_of_;
  std::vector<uint32_t> old_of_;
};

}  // namespace binsmith::profile
