#pragma once

#include <utility>

namespace binsmith {

// While one lives, the parallel loops that this thread starts run on this thread alone.
class SerialLoops {
 public:
  SerialLoops() : was_in_force_(std::exchange(is_in_force, true)) {}
  SerialLoops(const SerialLoops&) = delete;
  SerialLoops& operator=(const SerialLoops&) = delete;
  ~SerialLoops() { is_in_force = was_in_force_; }

  static inline thread_local bool is_in_force = false;

 private:
  bool was_in_force_;
};

}  // namespace binsmith
