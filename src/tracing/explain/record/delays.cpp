#include "explain/record/delays.h"

#include <algorithm>
#include <utility>

namespace binsmith::explain {

void Delays::add(Delay delay) {
  constexpr size_t most = 6;
  const auto same = std::ranges::find_if(
      delays_, [&](const Delay& known) { return known.kind == delay.kind && known.subject == delay.subject; });
  if (same == delays_.end()) {
    if (delays_.size() == most) delays_.erase(std::ranges::min_element(delays_, {}, &Delay::time));
    return delays_.push_back(std::move(delay));
  }
  // The longer part says what it was like.
  if (delay.time > same->time) std::swap(delay, *same);
  same->time += std::min(delay.time, trace::Time::max() - same->time);
  same->count += delay.count;
}

// A round may look at several things. What failed is what it waits for, and a child's own failure says more than its
// command does.
void Polling::note_probe(Probe probe) {
  if (probe.subject.empty()) return;
  const bool is_awaited = latest_.subject == repeated_.subject && !latest_.error.empty();
  if (latest_.error.empty() || (!probe.error.empty() && !is_awaited)) latest_ = std::move(probe);
}

void Polling::note_sleep(std::optional<trace::Time> duration, std::optional<trace::Time> now, Order order,
                         Delays& delays) {
  if (latest_.subject.empty() || latest_.subject != repeated_.subject) {
    // The first round is seen only by its sleep.
    const std::optional<trace::Time> start = rounds_ == 0 && since_ ? since_
                                             : now ? std::optional(*now - duration.value_or(trace::Time()))
                                                   : now;
    end(delays);
    since_ = has_slept_ && latest_.subject.empty() ? std::nullopt : start;
  }
  repeated_ = std::exchange(latest_, {});
  slept_ += duration.value_or(now && until_ ? *now - *until_ : trace::Time());
  rounds_ += repeated_.subject.empty() ? 0U : 1U;
  until_ = now;
  last_sleep_ = order;
  has_slept_ = true;
}

const Polling::Probe* Polling::awaited() const {
  const bool mostly_works = since_ && until_ && slept_ < (*until_ - *since_) / 4;
  return rounds_ >= 2 && !mostly_works ? &repeated_ : nullptr;
}

void Polling::end(Delays& delays) {
  if (awaited() != nullptr && since_ && until_ && *until_ > *since_)
    delays.add({Delay::Kind::poll, repeated_.subject, repeated_.error, *until_ - *since_, rounds_ + 1});
  since_.reset();
  slept_ = {};
  rounds_ = 0;
}

}  // namespace binsmith::explain
