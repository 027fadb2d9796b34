#include "jit/engine/referee.h"

#include <algorithm>
#include <span>

namespace binsmith::jit {

Referee::Duration Referee::end_stretch(Duration time, int64_t progress) {
  using namespace std::chrono_literals;
  const double pace = static_cast<double>(std::max<int64_t>(progress, 1)) / static_cast<double>(time.count() + 1);
  if (half_ != Half::without) {
    pace_with_ = pace;
    half_ = is_in_match() ? Half::without : Half::with;
    return half_of_round;
  }
  rounds_[round_count_++] = pace_with_ / pace;
  const std::span rounds = std::span(rounds_).first(round_count_);
  std::ranges::sort(rounds);
  const bool is_clear = rounds.size() >= 2 && rounds.front() > 1.4;
  half_ = is_clear || rounds.size() == rounds_.size() ? Half::none : Half::with;
  if (is_in_match()) return half_of_round;

  speedup_ = rounds[(rounds.size() - 1) / 2];
  round_count_ = 0;
  pause_ = std::min<Duration>(is_clear ? 4 * pause_ : 2 * pause_, is_clear ? 1000ms : 200ms);
  return pause_;
}

}  // namespace binsmith::jit
