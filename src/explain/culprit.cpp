// Builds are full of failures that nobody minds: probes, searches, clean-ups. So the first or last failure, or the
// first crash, is seldom the one. We descend from the root, at each step to the child whose failure its parent passed
// on. Where that ends in a process with nothing to show, we follow its inputs back, as a pipeline hides all but its
// end.
#include "explain/culprit.h"

#include <fmt/core.h>

#include <algorithm>
#include <unordered_set>

#include "explain/suspects.h"
#include "trace/calls/syscall.h"

namespace binsmith::explain {
namespace {

// As a shell reports it.
int status_of(const End& end) {
  return end.kind == End::Kind::killed ? 128 + trace::signal_number(end.signal).value_or(0) : end.status;
}

// Zero or less if the parent hardly failed because of it.
int blame(const Process& parent, const Process& child) {
  const bool matches = status_of(parent.end) == status_of(child.end);
  const bool was_last = parent.last_spawn < child.last;
  if (matches)
    return (status_of(child.end) == 1 ? 5 : 7) + (child.is_loud ? 4 : 0) + (was_last ? 6 : 0) -
           (child.is_silenced ? 4 : 0);
  // What a parent stops itself, or stops listening to, is an effect. Only a time-out leaves nothing else to blame.
  if (child.end.signal == "SIGPIPE" || child.was_ended_by_parent) return was_last && child.was_ended_by_parent ? 1 : 0;
  if (parent.end.kind == End::Kind::killed) return 0;
  if (child.is_silenced) return was_last ? 2 : 0;
  return (child.is_loud ? 6 : 0) + (was_last ? 2 : 0) + (could_not_start(child) && was_last ? 4 : 0);
}

// Whether it met trouble of its own after `since`, and said so.
bool has_own_reason(const History& history, ProcessId id, Order since) {
  const std::vector<Suspect> suspects = suspects_in(history, id);
  return std::ranges::any_of(suspects, [&](const Suspect& suspect) {
    // On its way out, a parent often removes what the child never wrote.
    return suspect.standing == Suspect::Standing::convicted && suspect.failure->order > since &&
           !suspect.failure->call.starts_with("unlink") && (suspect.failure->error != "ENOENT" || suspect.score >= 70);
  });
}

class Search {
 public:
  explicit Search(const History& history, ProcessId root) : history_(history) {
    for (ProcessId id = 0; id < history.processes().size(); ++id) {
      const Process& process = history[id];
      if (id != root && process.end.is_failure())
        failed_children_[process.parent != no_process ? process.parent : root].push_back(id);
    }
  }

  ProcessId descend(ProcessId id) const {
    for (ProcessId child = blamed_child(id); child != no_process; child = blamed_child(id)) id = child;
    return id;
  }

  // The nearest process that failed unnoticed, and whose output `reader` depends on.
  std::optional<Culprit> follow_inputs(ProcessId reader) const {
    std::deque<Culprit> queue{{reader}};
    std::unordered_set<ProcessId> seen{reader};
    for (ProcessId up = history_[reader].parent; up != no_process; up = history_[up].parent) seen.insert(up);
    constexpr size_t longest_trail = 8;
    for (; !queue.empty() && queue.front().trail.size() < longest_trail; queue.pop_front()) {
      const Culprit& step = queue.front();
      const std::span<const VersionId> inputs = history_.flow().inputs_of(step.process);
      for (auto input = inputs.rbegin(); input != inputs.rend(); ++input) {
        const Version& version = history_.flow()[*input];
        if (is_pipe(version.path) && version.reader != step.process) continue;
        for (const ProcessId writer : version.writers) {
          if (history_[writer].first > history_[step.process].last || !seen.insert(writer).second) continue;
          Culprit& next = queue.emplace_back(writer, step.trail);
          next.trail.insert(next.trail.begin(), fmt::format("{} wrote {}, which {} read", history_[writer].name(),
                                                            is_pipe(version.path) ? "to a pipe" : version.path,
                                                            history_[step.process].name()));
          if (failed_unnoticed(history_[writer])) return next;
        }
      }
    }
    return {};
  }

 private:
  static bool failed_unnoticed(const Process& process) {
    return process.end.is_failure() && process.end.signal != "SIGPIPE" && !process.was_ended_by_parent &&
           (process.end.is_crash() || (process.is_loud && !process.is_silenced));
  }

  ProcessId blamed_child(ProcessId id) const {
    const auto children = failed_children_.find(id);
    if (children == failed_children_.end()) return no_process;
    const Process& parent = history_[id];
    ProcessId best = no_process;
    std::pair<int, Order> best_rank{1, 0};
    for (const ProcessId child : children->second) {
      const std::pair rank(blame(parent, history_[child]), history_[child].last);
      if (history_[child].last > parent.last || rank < best_rank) continue;
      best = child;
      best_rank = rank;
    }
    if (best == no_process) return best;
    // A crash of the child is reason enough for whatever the parent misses afterwards.
    const Process& child = history_[best];
    const bool is_passed_on =
        (child.end.is_crash() || could_not_start(child)) && parent.last_spawn < child.last && !child.is_silenced;
    return !is_passed_on && has_own_reason(history_, id, child.last) ? no_process : best;
  }

  const History& history_;
  std::unordered_map<ProcessId, std::vector<ProcessId>> failed_children_;
};

}  // namespace

Culprit find_culprit(const History& history, ProcessId root) {
  const Search search(history, root);
  const ProcessId id = search.descend(root);
  const Process& process = history[id];
  if (process.end.kind == End::Kind::killed || could_not_start(process) || has_own_reason(history, id, 0)) return {id};
  std::optional<Culprit> masked = search.follow_inputs(id);
  if (!masked) return {id};
  masked->trail.push_back(fmt::format("{} then exited with {}", process.name(), process.end.status));
  masked->process = search.descend(masked->process);
  return *masked;
}

}  // namespace binsmith::explain
