// What a call's arguments pointed to and what its descriptors were open on, for a thread that has gone on since.
#pragma once

#include <span>
#include <string>
#include <vector>

#include "base/bytes.h"

namespace binsmith::trace {

// It owns what it is given. Of two things said about one place, the later holds.
class Snapshot {
 public:
  void clear();
  void add_memory(uint64_t address, Bytes bytes) { memory_.push_back(keep(address, bytes)); }
  void add_target(int descriptor, Bytes name) { targets_.push_back(keep(static_cast<uint32_t>(descriptor), name)); }

  // As read_memory() and target_of() would have answered.
  size_t read(uint64_t address, std::span<char> to) const;
  Bytes target_of(int descriptor) const;

 private:
  struct Piece {
    uint64_t place = 0;
    size_t offset = 0;
    size_t size = 0;
  };

  Piece keep(uint64_t place, Bytes bytes);

  std::string bytes_;
  std::vector<Piece> memory_;
  std::vector<Piece> targets_;
};

}  // namespace binsmith::trace
