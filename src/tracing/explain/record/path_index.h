// A number for each path.
//
// Every open and write of a run looks here, and among a few hundred thousand paths a table of nodes misses the cache
// three times for each. This one is flat, and knows a path only by its 64-bit hash.
#pragma once

#include <cstdint>
#include <optional>
#include <string_view>
#include <vector>

namespace binsmith::explain {

class PathIndex {
 public:
  std::optional<uint32_t> find(std::string_view path) const;
  void set(std::string_view path, uint32_t number);
  void erase(std::string_view path);

 private:
  struct Slot {
    uint64_t hash = 0;  // Zero if it is free.
    std::optional<uint32_t> number;
  };

  size_t place_of(uint64_t hash) const;

  std::vector<Slot> slots_ = std::vector<Slot>(64);  // A power of two, and at most half are used.
  size_t used_ = 0;
};

}  // namespace binsmith::explain
