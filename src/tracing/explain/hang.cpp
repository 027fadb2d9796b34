// Follows each wait to whoever could end it: a child, the holder of a pipe's other end, the holder of a lock. A path
// that comes back on itself is a deadlock. The one to blame is a holder, since a waiter can do nothing.
#include "explain/hang.h"

#include <fmt/core.h>

#include <algorithm>

#include "explain/evidence.h"

namespace binsmith::explain {
namespace {

// Each wait is for the process of the next.
struct Path {
  std::vector<const Wait*> waits;
  std::optional<size_t> loop;  // The wait that the last one leads back to.

  std::optional<size_t> after(size_t at) const { return at + 1 < waits.size() ? at + 1 : loop; }
  bool is_deadlock() const { return loop || waits.back()->is_deadlock; }

  auto rank() const {
    return std::tuple(is_deadlock(), std::ranges::max(waits, {}, &Wait::kind)->kind, waits.size(), waits.back()->kind);
  }
};

class HangSearch {
 public:
  explicit HangSearch(const Waits& waits) : waits_(waits) {}

  // The one that tells most. It is empty only if every path was dismissed.
  Path path_from(ProcessId root) {
    visit(root);
    return best_;
  }

 private:
  // A process is often reached twice, as a child and as the holder of a pipe. All paths would be too many.
  static constexpr size_t most_visits = 4;
  static constexpr size_t longest = 500;

  void visit(ProcessId id) {
    const auto earlier = std::ranges::find(path_.waits, id, &Wait::process);
    if (earlier != path_.waits.end()) return consider(static_cast<size_t>(earlier - path_.waits.begin()));
    if (path_.waits.size() == longest) return consider({});
    if (++visits_[id] > most_visits) return;
    for (const Wait& wait : waits_.at(id)) {
      path_.waits.push_back(&wait);
      if (wait.helpers.empty()) consider({});
      for (const ProcessId helper : wait.helpers) visit(helper);
      path_.waits.pop_back();
    }
  }

  void consider(std::optional<size_t> loop) {
    // A loop is a deadlock only if nobody else could end one of its waits.
    const auto has_way_out = [&](const Wait* wait) {
      return wait->is_for_holder() &&
             std::ranges::any_of(wait->helpers, [&](ProcessId helper) { return is_busy(helper); });
    };
    if (loop && std::ranges::any_of(std::span(path_.waits).subspan(*loop), has_way_out)) return;
    path_.loop = loop;
    if (best_.waits.empty() || path_.rank() > best_.rank()) best_ = path_;
  }

  bool is_busy(ProcessId id) const {
    return std::ranges::any_of(waits_.at(id), [](const Wait& wait) {
      return wait.kind == Wait::Kind::running || wait.kind == Wait::Kind::sleep || wait.kind == Wait::Kind::loop;
    });
  }

  const Waits& waits_;
  std::unordered_map<ProcessId, size_t> visits_;
  Path path_;
  Path best_;
};

// The wait whose holder is to blame. Without one, the last in the path is.
std::optional<size_t> decisive_wait(const Path& path) {
  // A lock that is held elsewhere, or a deadlock of threads, ends the path and is then the answer.
  if (!path.loop && (path.waits.back()->kind == Wait::Kind::lock || path.is_deadlock())) return {};
  std::optional<size_t> best;
  bool is_best_strong = false;
  for (size_t at = path.loop.value_or(0); at < path.waits.size(); ++at) {
    const std::optional<size_t> next = path.after(at);
    if (!path.waits[at]->is_for_holder() || !next) continue;
    // In a loop, a holder that only waits for its child has the easiest way out.
    const bool is_strong =
        path.loop ? path.waits[*next]->kind == Wait::Kind::child : path.waits[at]->kind == Wait::Kind::lock;
    const bool counts = path.loop || *next + 1 == path.waits.size();
    if (!is_strong && (is_best_strong || !counts)) continue;
    best = at;
    is_best_strong = is_strong;
  }
  return best;
}

// "waits for a lock on /x, which make holds"
std::string doing(const History& history, const Path& path, size_t at) {
  const Wait& wait = *path.waits[at];
  const std::optional<size_t> next = path.after(at);
  if (!next) return wait.doing;
  const Process& own = history[wait.process];
  const Process& helper = history[path.waits[*next]->process];
  const std::string other = &helper == &own               ? "it itself"
                            : helper.name() == own.name() ? helper.with_pid()
                                                          : helper.name();
  switch (wait.kind) {
    case Wait::Kind::pipe_data: return fmt::format("{} whose write end {} keeps open", wait.doing, other);
    case Wait::Kind::pipe_room: return fmt::format("{}, which {} does not read", wait.doing, other);
    case Wait::Kind::lock: return fmt::format("{}, which {} holds", wait.doing, other);
    default: return fmt::format("{} {}", wait.doing, other);
  }
}

void blame(const History& history, const Path& path, Cause& cause) {
  const std::optional<size_t> decisive = decisive_wait(path);
  const size_t waiter = decisive.value_or(path.waits.size() - 1);
  const size_t culprit = decisive ? path.after(waiter).value_or(waiter) : waiter;
  cause.process = path.waits[culprit]->process;
  cause.thread = path.waits[culprit]->thread;
  cause.is_at_work = path.waits.back()->kind == Wait::Kind::running;
  if (!path.waits[culprit]->advice.empty()) cause.advise(path.waits[culprit]->advice);
  cause.summary =
      fmt::format("{}{} {}{}.", path.is_deadlock() ? "Deadlock: " : "", history[path.waits[waiter]->process].name(),
                  doing(history, path, waiter), culprit != waiter ? " while it " + doing(history, path, culprit) : "");
}

// The waits of a deadlock, or else none.
std::vector<const Wait*> sides_of(const Waits& waits, const Path& path) {
  if (path.loop) return {path.waits.begin() + static_cast<ptrdiff_t>(*path.loop), path.waits.end()};
  std::vector<const Wait*> sides;
  for (const Wait& wait : waits.at(path.waits.back()->process)) {
    if (wait.is_deadlock && path.is_deadlock()) sides.push_back(&wait);
  }
  return sides;
}

void add_waits(const History& history, const Waits& waits, const Path& path, Cause& cause) {
  constexpr size_t most_lines = 10, most_other_sides = 5;
  std::vector<std::string> lines;
  const auto add = [&](const Wait& wait, const std::string& what) {
    const Process& process = history[wait.process];
    const bool names_thread = wait.thread != process.pid || (wait.is_deadlock && process.has_threads);
    lines.push_back(
        fmt::format("{}{} {}", process.with_pid(), names_thread ? fmt::format(", thread {},", wait.thread) : "", what));
  };
  for (size_t at = path.waits.size() - std::min(most_lines, path.waits.size()); at < path.waits.size(); ++at)
    add(*path.waits[at], doing(history, path, at));
  for (const Wait* side : sides_of(waits, path)) {
    if (side->thread == cause.thread || cause.other_sides.size() == most_other_sides) continue;
    cause.other_sides.push_back(side->thread);
    if (!path.loop) add(*side, side->doing);
  }
  if (lines.size() > 1 || cause.thread != history[cause.process].pid) cause.add("Waiting", std::move(lines));
}

// A parent that does not expect a child's death may wait for its work for ever.
void add_lost_child(const History& history, Cause& cause) {
  const Process* lost = nullptr;
  for (const Process& process : history.processes()) {
    if (process.parent == cause.process && process.end.is_crash() && !process.was_ended_by_parent) lost = &process;
  }
  if (lost != nullptr)
    cause.extend(fmt::format("; before that, its child {} had died of {}", lost->with_pid(), lost->end.signal));
}

Cause who_waits(const History& history, const Standstill& standstill, ProcessId root) {
  const Waits waits = waits_in(history, standstill);
  const Path path = HangSearch(waits).path_from(root);
  Cause cause{.kind = Cause::Kind::blocked, .process = root, .thread = history[root].pid};
  cause.summary = history[root].name() + " did not finish.";
  if (!path.waits.empty()) {
    blame(history, path, cause);
    add_waits(history, waits, path, cause);
  }
  cause.program = history[cause.process].program;
  return cause;
}

}  // namespace

Cause explain_hang(const History& history, const Standstill& standstill, ProcessId root) {
  Cause cause = who_waits(history, standstill, root);
  add_lost_child(history, cause);
  add_last_words(history[cause.process], cause);
  add_command(history, cause);
  return cause;
}

std::vector<std::string> what_keeps(const History& history, const Standstill& standstill, ProcessId id) {
  if (!standstill.members.contains(id)) return {};
  const Cause cause = who_waits(history, standstill, id);
  std::vector lines{cause.summary};
  const auto waiting = std::ranges::find(cause.evidence, "Waiting", &Exhibit::title);
  if (waiting != cause.evidence.end()) lines.insert(lines.end(), waiting->lines.begin(), waiting->lines.end());
  return lines;
}

}  // namespace binsmith::explain
