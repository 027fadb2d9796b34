#pragma once

#include <atomic>
#include <chrono>
#include <optional>

#include "base/bytes.h"

namespace binsmith {

// What one input may cost. Each has an option, which the errors name.
struct Limits {
  unsigned container_depth = 50;
  uint64_t unpacked_size = 64 * GiB;
  uint64_t unpack_ratio = 2000;
  uint64_t members = 5'000'000;
  std::optional<double> timeout_seconds;
};

// Counts what one input has cost so far, and throws a LimitError when that is too much. Threads share it.
class Budget {
 public:
  explicit Budget(const Limits& limits = {}) : limits_(limits) {}

  void add_input(uint64_t size) { input_ += size; }
  void add_unpacked(uint64_t size);
  void add_members(uint64_t count);

  // For a stream that has grown to `unpacked` bytes, or says that it will.
  void check_stream(uint64_t packed, uint64_t unpacked) const;
  void check_members(uint64_t count) const;
  void check_depth(unsigned depth) const;
  void check_time() const;
  bool is_out_of_time() const;

  uint64_t unpacked() const { return unpacked_; }

 private:
  void check_unpacked(uint64_t size) const;

  Limits limits_;
  std::chrono::steady_clock::time_point start_ = std::chrono::steady_clock::now();
  std::atomic<uint64_t> input_ = 0;
  std::atomic<uint64_t> unpacked_ = 0;
  std::atomic<uint64_t> members_ = 0;
};

}  // namespace binsmith
