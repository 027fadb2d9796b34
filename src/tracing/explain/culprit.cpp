// Builds are full of failures that nobody minds: probes, searches, clean-ups. So the first or last failure, or the
// first crash, is seldom the one. We descend from the root, at each step to the child whose failure its parent passed
// on. Where that ends in a process with nothing to show, we follow its inputs back, as a pipeline hides all but its
// end.
#include "explain/culprit.h"

#include <fmt/core.h>

#include <algorithm>
#include <unordered_set>

#include "base/text.h"
#include "explain/makers.h"
#include "explain/messages.h"
#include "explain/suspects.h"
#include "trace/calls/syscall.h"

namespace binsmith::explain {
namespace {

// As a shell reports it.
int status_of(const End& end) {
  return end.kind == End::Kind::killed ? 128 + trace::signal_number(end.signal).value_or(0) : end.status;
}

// What scripts run on their way out, whatever went wrong.
bool cleans_up(const Process& process) {
  return process.has_executed && has_word("rm rmdir unlink kill pkill killall umount", process.name());
}

// Whether, after the child's end, the parent gave a reason that is not just the news of that.
bool speaks_for_itself(const History& history, const Process& parent, const Process& child) {
  if (!parent.dossier || (parent.dossier->errors.empty() && !history.has_merged_streams)) return false;
  const Words& words = parent.dossier->words();
  const std::string headline = words.headline();
  const std::string childs = child.dossier ? child.dossier->words().headline() : "";
  return words.last_order() > child.last && !says_nothing(headline) && !reports_a_child(headline) &&
         !(child.program != parent.program && mentions(headline, child.name())) &&
         (childs.empty() || !contains(headline, childs));
}

// It only answered "no", as grep -q and test do.
bool is_mute(const History& history, ProcessId id) {
  const Process& process = history[id];
  if (process.end.status != 1 || !process.is_seen || !process.dossier || !process.dossier->errors.empty()) return false;
  return !could_not_start(process) && std::ranges::none_of(suspects_in(history, id), [](const Suspect& suspect) {
    return suspect.standing != Suspect::Standing::possible;
  });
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

const Failure* file_missed_by(const History& history, ProcessId id) {
  const std::vector<Suspect> suspects = suspects_in(history, id);
  const Failure* reason = could_not_start(history[id]) ? &*history[id].dossier->failed_exec
                          : !suspects.empty() && suspects.front().standing == Suspect::Standing::convicted
                              ? suspects.front().failure
                              : nullptr;
  return reason != nullptr && reason->error == "ENOENT" ? reason : nullptr;
}

// Such as xargs, to which every failure of a job counts.
bool is_silent_runner(const Process& process) {
  return schedules_jobs(process) && process.dossier && process.dossier->words().empty();
}

class CulpritSearch {
 public:
  explicit CulpritSearch(const History& history, ProcessId root)
      : history_(history), last_work_(history.processes().size()) {
    for (ProcessId id = 0; id < history.processes().size(); ++id) {
      const Process& process = history[id];
      // A log may not show who started a process. The root can only have started those that came after it.
      const ProcessId parent = process.parent != no_process          ? process.parent
                               : process.first > history[root].first ? root
                                                                     : no_process;
      if (parent == no_process) continue;
      if (process.end.is_failure()) failed_children_[parent].push_back(id);
      if (!cleans_up(process)) last_work_[parent] = std::max(last_work_[parent], process.first);
    }
  }

  Culprit descend(Culprit from) const {
    for (ProcessId child = blamed_child(from.process); child != no_process; child = blamed_child(child)) {
      const Process& parent = history_[from.process];
      const Process& next = history_[child];
      const bool is_denounced = parent.dossier && parent.dossier->denounced_child == next.last;
      const bool is_told = is_denounced || is_silent_runner(parent) ||
                           (parent.dossier && reports_a_child(parent.dossier->words().headline()));
      if (!is_denounced && may_have_expected(parent, next))
        from.doubt =
            fmt::format("{} kept what {} said to itself, and may have expected it to fail", parent.name(), next.name());
      if (!was_last(from.process, history_[child]) && status_of(parent.end) != status_of(history_[child].end) &&
          !is_told)
        from.doubt = fmt::format("{} went on after {} failed, and ended with another status", parent.name(),
                                 history_[child].name());
      from.process = child;
    }
    return from;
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
      for (size_t left = inputs.size(); left > 0; --left) {
        const Version& version = history_.flow()[inputs[left - 1]];
        if (is_pipe(version.path) && version.reader != step.process) continue;
        for (const ProcessId writer : version.writers) {
          if (history_[writer].first > history_[step.process].last || !seen.insert(writer).second) continue;
          Culprit& next = queue.emplace_back(writer, step.trail);
          next.trail.insert(next.trail.begin(), fmt::format("{} wrote {}, which {} read", history_[writer].name(),
                                                            is_pipe(version.path) ? "to a pipe" : version.path,
                                                            history_[step.process].name()));
          const bool was_got_over = history_[writer].parent == reader && got_over(reader, history_[writer]);
          if (was_got_over) continue;
          if (failed_unnoticed(history_[writer])) return next;
          if (!is_pipe(version.path) && writer == version.author() && gave_up_quietly(history_[writer])) {
            next.doubt = fmt::format("{} gave no sign that {} was not whole", history_[writer].name(), version.path);
            return next;
          }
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

  // It was stopped, or was told to be silent. Many programs answer a question with 1, and write their output in full.
  static bool gave_up_quietly(const Process& process) {
    return process.has_executed && process.end.is_failure() && process.end.signal != "SIGPIPE" &&
           process.end.status != 1;
  }

  // A parent that runs jobs collects what they say, and prints it itself.
  static bool was_heard(const Process& parent, const Process& child) {
    if (child.is_loud || is_silent_runner(parent)) return true;
    const std::string headline = child.dossier ? child.dossier->errors.headline() : "";
    if (headline.empty() || !parent.dossier) return false;
    const auto repeats = [&](const Words::Line& line) { return contains(line.text, headline); };
    return std::ranges::any_of(parent.dossier->errors.lines(), repeats) ||
           std::ranges::any_of(parent.dossier->output.lines(), repeats);
  }

  // As a test does that runs a command with bad arguments.
  static bool may_have_expected(const Process& parent, const Process& child) {
    if (!parent.dossier || !child.dossier || child.dossier->errors.empty() || child.end.is_crash() ||
        was_heard(parent, child))
      return false;
    const std::vector<Words::Line> lines = parent.dossier->words().lines();
    const auto names_it = [&](const Words::Line& line) {
      return line.order > child.last && mentions(line.text, child.name());
    };
    return parent.dossier->words().last_order() > child.last && std::ranges::none_of(lines, names_it) &&
           !schedules_jobs(parent);
  }

  bool was_last(ProcessId parent, const Process& child) const { return last_work_[parent] < child.last; }

  // Zero or less if the parent hardly failed because of it.
  int blame(ProcessId id, const Process& child) const {
    const End& end = history_[id].end;
    const bool is_last = was_last(id, child);
    const bool is_heard = was_heard(history_[id], child);
    if (status_of(end) == status_of(child.end))
      return (status_of(end) == 1 ? 5 : 7) + (is_heard ? 4 : 0) + (is_last ? 6 : 0) - (child.is_silenced ? 4 : 0);
    // What a parent stops itself, or stops listening to, is an effect. Only a time-out leaves nothing else to blame.
    if (child.end.signal == "SIGPIPE" || child.was_ended_by_parent) return is_last && child.was_ended_by_parent ? 1 : 0;
    if (end.kind == End::Kind::killed) return 0;
    if (child.is_silenced) return is_last ? 2 : 0;
    return (is_heard ? 6 : 0) + (is_last ? 2 : 0) + (could_not_start(child) && is_last ? 4 : 0);
  }

  // Whether the parent took the child's failure in its stride, and failed later for a reason of its own.
  bool got_over(ProcessId id, const Process& child) const {
    const Process& parent = history_[id];
    const bool is_last = was_last(id, child);
    // A crash of the child is reason enough for whatever the parent misses afterwards.
    if ((child.end.is_crash() || could_not_start(child)) && is_last && !child.is_silenced) return false;
    if (has_own_reason(history_, id, child.last)) return true;
    const bool matches = status_of(parent.end) == status_of(child.end);
    if ((matches && parent.end.status != 1) || !speaks_for_itself(history_, parent, child)) return false;
    if (!child.is_loud) return !is_last || (child.is_silenced && !matches);
    // A child that complained is cleared only by a parent that did more, and says more than that it cannot go on.
    const auto came_later = [&](const Suspect& suspect) { return suspect.failure->order > child.last; };
    const std::string headline = parent.dossier->words().headline();
    return !matches && !child.end.is_crash() && !gives_up(headline) &&
           (!is_last || std::ranges::any_of(suspects_in(history_, id), came_later));
  }

  ProcessId blamed_child(ProcessId id) const {
    const auto children = failed_children_.find(id);
    if (children == failed_children_.end()) return no_process;
    const Order denounced =
        history_[id].dossier && schedules_jobs(history_[id]) ? history_[id].dossier->denounced_child : 0;
    const auto named =
        std::ranges::find(children->second, denounced, [&](ProcessId child) { return history_[child].last; });
    if (named != children->second.end()) return *named;
    ProcessId best = no_process;
    std::tuple<int, bool, Order> best_rank{1, false, 0};
    for (const ProcessId child : children->second) {
      const Process& process = history_[child];
      // Jobs that were under way go on after one has failed, and may fail for want of what that was to make.
      const Order recency = is_silent_runner(history_[id]) ? history_.order() - process.last : process.last;
      const std::tuple rank(blame(id, process), !cleans_up(process), recency);
      if (process.last > history_[id].last || rank < best_rank) continue;
      best = child;
      best_rank = rank;
    }
    return best == no_process || got_over(id, history_[best]) ? no_process : best;
  }

  const History& history_;
  std::unordered_map<ProcessId, std::vector<ProcessId>> failed_children_;
  std::vector<Order> last_work_;  // When each process last started a child other than to clean up.
};

}  // namespace

Culprit find_culprit(const History& history, ProcessId root) {
  const CulpritSearch search(history, root);
  Culprit culprit = search.descend({root});
  const Process& process = history[culprit.process];
  if (const Failure* miss = file_missed_by(history, culprit.process)) {
    if (std::optional<Culprit> maker = maker_of_missing(history, culprit.process, *miss)) return search.descend(*maker);
  }
  if (process.end.kind == End::Kind::killed || could_not_start(process) || has_own_reason(history, culprit.process, 0))
    return culprit;
  if (std::optional<Culprit> masked = search.follow_inputs(culprit.process)) {
    masked->trail.push_back(fmt::format("{} then exited with {}", process.name(), process.end.status));
    return search.descend(*masked);
  }
  if (process.parent != no_process && is_mute(history, culprit.process) &&
      speaks_for_itself(history, history[process.parent], process))
    return {process.parent};
  return culprit;
}

}  // namespace binsmith::explain
