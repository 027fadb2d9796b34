#include "jit/engine/referee.h"

#include <algorithm>
#include <cmath>
#include <span>

namespace binsmith::jit {
namespace {

using namespace std::chrono_literals;

constexpr Referee::Duration half_of_round = 400us;
constexpr Referee::Duration time_to_practise = 8ms;

}  // namespace

Referee::Duration Referee::end_stretch(Duration time, int64_t progress) {
  const double pace = static_cast<double>(std::max<int64_t>(progress, 1)) / static_cast<double>(time.count() + 1);
  switch (stretch_) {
    case Stretch::running:
    case Stretch::resting: stretch_ = Stretch::half_with; return half_of_round;
    case Stretch::half_with:
      pace_with_ = pace;
      stretch_ = Stretch::half_without;
      return half_of_round;
    case Stretch::half_without: return end_round(pace_with_ / pace);
    case Stretch::practice: stretch_ = Stretch::resting; break;
  }
  return pause_;
}

Referee::Duration Referee::end_round(double ratio) {
  rounds_[round_count_++] = ratio;
  const std::span rounds = std::span(rounds_).first(round_count_);
  std::ranges::sort(rounds);
  const bool is_clear = rounds.size() >= 2 && rounds.front() > (rounds.size() == 2   ? 2.2
                                                                : rounds.size() == 3 ? 1.4
                                                                                     : 1.2);
  stretch_ = Stretch::half_with;
  if (!is_clear && rounds.size() < rounds_.size()) return half_of_round;

  const double median = rounds[(rounds.size() - 1) / 2];
  speedup_ = is_clear ? median : std::sqrt(median * std::min(speedup_.value_or(median), 1.2 * median));
  round_count_ = 0;
  pause_ = is_clear ? std::min<Duration>(4 * pause_, 1s) : std::min<Duration>(2 * pause_, 200ms);
  stretch_ = *speedup_ < 1 ? Stretch::practice : Stretch::running;
  return stretch_ == Stretch::practice ? time_to_practise : pause_;
}

}  // namespace binsmith::jit
