// Decides by the clock whether a thread's traces pay.
//
// Counting instructions cannot tell. Traces that are a third as long as the interpreter's path may still lose, since
// there are megabytes of them and the interpreter fits in the processor's fastest cache. So now and then we hold a
// match: the program runs for a moment with its traces, and for a moment without. Progress is the number of loops and
// calls that it passes, which is the same either way.
//
// A collector may run during either half, and the program may move on to other work. So a match has several rounds, and
// their median counts. A clear win ends it early, as it is then that going without traces costs most.
#pragma once

#include <array>
#include <chrono>
#include <optional>

namespace binsmith::jit {

class Referee {
 public:
  using Duration = std::chrono::nanoseconds;

  static constexpr Duration half_of_round = std::chrono::microseconds(400);

  // Ends the current stretch, in which the program took so much CPU time for so much progress. Returns how long the
  // next is to last.
  Duration end_stretch(Duration time, int64_t progress);

  bool is_in_match() const { return half_ != Half::none; }
  bool wants_traces() const { return is_in_match() ? half_ == Half::with : speedup_.value_or(1) >= least_speedup; }

  // By the last match.
  std::optional<double> speedup() const { return speedup_; }

 private:
  enum class Half : uint8_t { none, with, without };
  static constexpr double least_speedup = 0.96;

  Half half_ = Half::none;
  double pace_with_ = 0;
  std::array<double, 7> rounds_ = {};
  size_t round_count_ = 0;
  std::optional<double> speedup_;
  Duration pause_ = std::chrono::milliseconds(20);
};

}  // namespace binsmith::jit
