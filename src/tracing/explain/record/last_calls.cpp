#include "explain/record/last_calls.h"

#include <algorithm>

#include "base/text.h"

namespace binsmith::explain {
namespace {

int descriptor_in(const trace::Action& does) {
  namespace action = trace::action;
  if (const auto* close = std::get_if<action::Close>(&does)) return static_cast<int>(close->first);
  if (const auto* transfer = std::get_if<action::Transfer>(&does))
    return (transfer->from ? transfer->from : transfer->to).value().number;
  if (const auto* lock = std::get_if<action::Lock>(&does)) return lock->file.number;
  const auto* poll = std::get_if<action::Poll>(&does);
  if (poll == nullptr || poll->awaited.size() + poll->awaited_for_writing.size() != 1) return -1;
  return (poll->awaited.empty() ? poll->awaited_for_writing : poll->awaited).front().number;
}

}  // namespace

void LastCalls::add(const trace::Event& event) {
  if (!event.has_outcome()) return;
  using trace::Verb;
  Step& step = steps_[count_++ % steps_.size()];
  step.thread = event.thread;
  step.name = event.name.substr(0, 32);
  step.error = event.error.substr(0, 32);
  step.gave_zero = event.result == "0";
  const Verb verb = event.call->verb();
  const auto* look = verb == Verb::look ? std::get_if<trace::action::Look>(&event.call->action()) : nullptr;
  step.path = look != nullptr ? clamped(look->path.name.bytes, 0, 256) : "";
  const bool is_fruitless = verb == Verb::close ? !step.error.empty() : step.gave_zero || !step.error.empty();
  const bool has_descriptor = verb == Verb::close || verb == Verb::read || verb == Verb::write || verb == Verb::poll ||
                              verb == Verb::select || verb == Verb::lock;
  step.descriptor = is_fruitless && has_descriptor ? descriptor_in(event.call->action()) : -1;
}

std::optional<LastCalls::Loop> LastCalls::loop_of(Tid thread) const {
  constexpr size_t longest_round = 12, fewest_rounds = 3;
  std::vector<const Step*> own;  // The latest first.
  for (size_t back = 1; back <= std::min(count_, steps_.size()); ++back) {
    if (const Step& step = steps_[(count_ - back) % steps_.size()]; step.thread == thread) own.push_back(&step);
  }
  // A few like calls at the end may be a part of a longer round, so the loop that reaches furthest back wins.
  size_t best = 0, best_reach = 0;
  for (size_t size = 1; size <= longest_round && 2 * size <= own.size(); ++size) {
    size_t reach = size;
    while (reach < own.size() && own[reach]->is_like(*own[reach - size])) ++reach;
    // A short paste may hold a little less.
    const bool is_enough = reach >= size * fewest_rounds || (reach + 1 >= own.size() && reach >= 2 * size && reach > 3);
    if (is_enough && reach > best_reach) std::tie(best, best_reach) = std::pair(size, reach);
  }
  if (best == 0) return {};
  Loop loop{.rounds = best_reach / best};
  for (size_t at = best; at-- > 0;) {
    loop.round.push_back(*own[at]);
    loop.has_changing_descriptors |= own[at]->descriptor != own[at + best]->descriptor;
  }
  return loop;
}

}  // namespace binsmith::explain
