// Decides by the clock whether a thread's traces pay.
//
// Counting instructions cannot tell. Traces that are a third as long as the interpreter's path may still lose, since
// there are megabytes of them and the interpreter fits in the processor's fastest cache. So now and then we hold a
// match: the program runs for a moment with its traces, and for a moment without. Progress is the number of loops and
// calls that it passes, which is the same either way.
//
// A collector may run during either half, and the program may move on to other work. So a match has several rounds, and
// their median counts. A clear win ends it early, as it is then that going without traces costs most.
//
// Traces that lose are set aside until the next match. But a large program often loses only while it is half compiled,
// so they first run on for long enough to spend what the budget for compiling holds.
#pragma once

#include <array>
#include <chrono>
#include <optional>

namespace binsmith::jit {

class Referee {
 public:
  using Duration = std::chrono::nanoseconds;

  // Ends the current stretch, in which the program took so much CPU time for so much progress. Returns how long the
  // next is to last.
  Duration end_stretch(Duration time, int64_t progress);

  bool is_in_match() const { return stretch_ == Stretch::half_with || stretch_ == Stretch::half_without; }
  bool wants_traces() const { return stretch_ != Stretch::half_without && stretch_ != Stretch::resting; }

  // By the last match.
  std::optional<double> speedup() const { return speedup_; }

 private:
  enum class Stretch : uint8_t { running, half_with, half_without, practice, resting };

  Duration end_round(double ratio);

  Stretch stretch_ = Stretch::running;
  double pace_with_ = 0;
  std::array<double, 11> rounds_ = {};
  size_t round_count_ = 0;
  std::optional<double> speedup_;
  Duration pause_ = std::chrono::milliseconds(20);
};

}  // namespace binsmith::jit
