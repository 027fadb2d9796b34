// To add up all waits says nothing: in a parallel build most processes wait at any moment, and none of it matters. Only
// waits on the critical path make a run longer. We find that path backwards. A process could end once its last child
// had, that child could start once the child that ended last before it had, and so on. What the chain leaves uncovered
// is the process's own time, and only in that can its own waits count.
#include "explain/timing.h"

#include <fmt/core.h>

#include <algorithm>

#include "base/text.h"

namespace binsmith::explain {
namespace {

using namespace std::chrono_literals;

// Below this, nobody asks why.
constexpr Time slow_run = 2s;

// The other end of a pipe, unless that is unknown or the waiter itself.
ProcessId partner_on(const History& history, std::string_view pipe, ProcessId waiter) {
  const std::optional<VersionId> id = history.flow().find(pipe);
  if (!id) return no_process;
  const Version& version = history.flow()[*id];
  const bool writes = std::ranges::count(version.writers, waiter) > 0;
  const ProcessId partner = writes ? version.reader : version.writers.empty() ? no_process : version.writers.back();
  return partner != waiter ? partner : no_process;
}

class PathFinder {
 public:
  explicit PathFinder(const History& history) : history_(history), children_(history.processes().size()) {
    for (ProcessId id = 0; id < history.processes().size(); ++id) {
      const Process& process = history[id];
      if (process.parent != no_process && process.started && process.ended) children_[process.parent].push_back(id);
    }
  }

  Timing find() {
    timing_.wall = life_of(0);
    follow(0, true, 0);
    std::ranges::stable_sort(timing_.pauses, std::greater(), [](const Timing::Pause& it) { return it.delay.time; });
    return std::move(timing_);
  }

 private:
  Time end_of(ProcessId id) const { return history_[id].ended.value_or(history_.last_time().value_or(Time())); }
  Time life_of(ProcessId id) const { return std::max(Time(), end_of(id) - history_[id].started.value_or(end_of(id))); }

  std::vector<ProcessId> chain_below(ProcessId id) const {
    std::vector<ProcessId> children = children_[id], chain;
    std::ranges::stable_sort(children, std::greater(), [&](ProcessId child) { return end_of(child); });
    Time free_from = end_of(id);
    for (const ProcessId child : children) {
      // A server that the parent ran beside other work, and then stopped, held nothing up.
      const bool ran_beside = history_[child].was_ended_by_parent && history_[id].last_spawn > history_[child].first;
      if (end_of(child) > free_from || ran_beside) continue;
      chain.push_back(child);
      free_from = history_[child].started.value_or(free_from);
    }
    std::ranges::reverse(chain);
    return chain;
  }

  // A loop that polls has children do so, and a lock or a server is waited for whatever they do meanwhile.
  const Delay* overriding_delay(ProcessId id) const {
    for (const Delay& delay : history_[id].delays.all()) {
      if ((delay.kind == Delay::Kind::peer || delay.kind == Delay::Kind::poll || delay.kind == Delay::Kind::lock) &&
          !delay.is_guess && delay.time > life_of(id) / 2)
        return &delay;
    }
    return nullptr;
  }

  bool leads_to_jobs(ProcessId id, size_t depth) const {
    constexpr size_t deepest_wrapper = 4;
    return !children_[id].empty() &&
           (schedules_jobs(history_[id]) ||
            (depth < deepest_wrapper &&
             std::ranges::any_of(children_[id], [&](ProcessId child) { return leads_to_jobs(child, depth + 1); })));
  }

  // With `lists_steps`, its children are steps of the path, unless they have steps of their own.
  void follow(ProcessId id, bool lists_steps, size_t depth) {
    constexpr size_t deepest = 100;
    if (const Delay* delay = overriding_delay(id)) return add_pause(id, *delay, delay->time);
    Time own = life_of(id);
    std::vector<ProcessId> chain = depth < deepest ? chain_below(id) : std::vector<ProcessId>();
    const Time polled = polling_time(id);
    for (ProcessId child : chain) {
      if (polled > Time() && history_[child].name() == "sleep") continue;
      own -= life_of(child);
      child = slowest_of_pipeline(child);
      const bool has_steps = lists_steps && leads_to_jobs(child, 0);
      if (lists_steps && !has_steps) timing_.critical_path.push_back({child, life_of(child)});
      follow(child, has_steps, depth + 1);
    }
    for (const Delay& delay : history_[id].delays.all()) {
      const bool is_for_children = delay.kind == Delay::Kind::pipe && !chain.empty();
      const Time time = delay.kind == Delay::Kind::sleep ? delay.time - polled : delay.time;
      if (!is_for_children) add_pause(id, delay, std::min(time, own));
    }
  }

  Time polling_time(ProcessId id) const {
    Time total{};
    for (const Delay& delay : history_[id].delays.all()) total += delay.kind == Delay::Kind::poll ? delay.time : Time();
    return total;
  }

  // The last of a pipeline ends last, but may only have waited for the one before.
  ProcessId slowest_of_pipeline(ProcessId id) const {
    constexpr int longest_pipeline = 16;
    for (int step = 0; step < longest_pipeline; ++step) {
      const std::span<const Delay> delays = history_[id].delays.all();
      const auto wait = std::ranges::find_if(
          delays, [&](const Delay& it) { return it.kind == Delay::Kind::pipe && it.time > life_of(id) / 2; });
      const ProcessId partner = wait != delays.end() ? partner_on(history_, wait->subject, id) : no_process;
      if (partner == no_process || history_[partner].parent != history_[id].parent) break;
      id = partner;
    }
    return id;
  }

  void add_pause(ProcessId id, Delay delay, Time time) {
    constexpr size_t most_kinds = 1000;
    time = std::min(time, life_of(id));  // Its threads may have waited side by side.
    if (time < Delays::shortest) return;
    delay.time = time;
    const auto same = std::ranges::find_if(timing_.pauses, [&](const Timing::Pause& it) {
      return it.delay.kind == delay.kind && it.delay.subject == delay.subject;
    });
    if (same != timing_.pauses.end()) {
      if (time > same->delay.time / 2) same->process = id;
      same->delay.time = std::min(same->delay.time + time, timing_.wall);
      same->delay.count += delay.count;
    } else if (timing_.pauses.size() < most_kinds) {
      timing_.pauses.push_back({id, std::move(delay)});
    }
  }

  const History& history_;
  std::vector<std::vector<ProcessId>> children_;
  Timing timing_;
};

std::string path_words(const History& history, const Timing& timing) {
  std::vector<Timing::Step> steps = timing.critical_path;
  std::ranges::stable_sort(steps, std::greater(), &Timing::Step::time);
  std::erase_if(steps, [&](const Timing::Step& step) { return step.time < timing.wall / 10; });
  steps.resize(std::min<size_t>(steps.size(), 3));
  std::ranges::sort(steps, {}, [&](const Timing::Step& step) { return history[step.process].first; });
  std::string text;
  for (const auto& [id, time] : steps) {
    const std::string command = history[id].has_executed ? history[id].command : "a fork of " + history[id].name();
    text += fmt::format("{}`{}` ({})", text.empty() ? "" : ", then ", command, seconds_text(time));
  }
  const size_t others = timing.critical_path.size() - steps.size();
  return text.empty() || others == 0 ? text : fmt::format("{}, and {}", text, counted(others, "shorter step"));
}

std::string summary_of(const History& history, const Timing& timing) {
  if (timing.wall < slow_run) return {};
  const Timing::Pause* pause =
      !timing.pauses.empty() && timing.pauses.front().delay.time >= timing.wall / 3 ? timing.pauses.data() : nullptr;
  const bool sleeps = pause != nullptr && pause->delay.kind == Delay::Kind::sleep;
  if (sleeps && history[0].name() == "sleep") return {};
  const bool is_build = std::ranges::any_of(history.processes(), schedules_jobs);
  const std::string path =
      is_build || (pause == nullptr && timing.critical_path.size() > 1) ? path_words(history, timing) : "";
  if (pause == nullptr && path.empty()) return {};
  std::string text = "It took " + seconds_text(timing.wall);
  if (pause != nullptr && (!sleeps || path.empty())) text += ", and " + pause->words;
  return text + (path.empty() ? "." : fmt::format(". The critical path is {}.", path));
}

}  // namespace

std::string seconds_text(Time time) { return fmt::format("{:.1f} s", std::chrono::duration<double>(time).count()); }

std::string words_for(const Delay& delay, const History& history, ProcessId waiter) {
  const std::string time = seconds_text(delay.time);
  const std::string waited = fmt::format("{}waited {}", delay.is_guess ? "probably " : "", time);
  const std::string times = delay.count > 1 ? fmt::format(", in {}", counted(delay.count, "call")) : "";
  switch (delay.kind) {
    case Delay::Kind::sleep: return fmt::format("slept {}{}", time, times);
    case Delay::Kind::input: return fmt::format("{} for input from {}", waited, delay.subject);
    case Delay::Kind::client: return fmt::format("{} for a connection on {}", waited, delay.subject);
    case Delay::Kind::fifo: return fmt::format("{} to open {}", waited, delay.subject);
    case Delay::Kind::disk: return fmt::format("{} for the disk to flush files{}", waited, times);
    case Delay::Kind::pipe: {
      const ProcessId partner = partner_on(history, delay.subject, waiter);
      return fmt::format("{} on a pipe{}", waited, partner != no_process ? " to " + history[partner].with_pid() : "");
    }
    case Delay::Kind::peer:
      return fmt::format("{} for {}{}{}{}", waited, delay.subject.ends_with(":53") ? "the name server " : "",
                         delay.subject, delay.timed_out ? ", which did not answer" : " to answer", times);
    case Delay::Kind::poll:
      return fmt::format("polled {} for {}, {} times{}", delay.subject, time, with_commas(delay.count),
                         delay.detail.empty() ? "" : fmt::format(" ({})", delay.detail));
    case Delay::Kind::lock: break;
  }
  return fmt::format("{} for a lock on {}{}", waited, delay.subject,
                     delay.detail.empty() ? "" : fmt::format(", which {} held", delay.detail));
}

std::optional<Timing> time_run(const History& history) {
  if (history.processes().empty() || !history[0].started) return {};
  Timing timing = PathFinder(history).find();
  constexpr size_t most_pauses = 10;
  std::erase_if(timing.pauses, [&](const Timing::Pause& pause) { return pause.delay.time < timing.wall / 100; });
  timing.pauses.resize(std::min(timing.pauses.size(), most_pauses));
  for (auto& [id, delay, words] : timing.pauses) words = history[id].name() + " " + words_for(delay, history, id);
  timing.summary = summary_of(history, timing);
  return timing;
}

}  // namespace binsmith::explain
