#include "explain/explanation.h"

#include <fmt/core.h>

#include <algorithm>

#include "base/text.h"
#include "explain/diagnosis.h"
#include "explain/excerpt.h"
#include "explain/hang.h"
#include "explain/redaction.h"
#include "explain/swallowed.h"

namespace binsmith::explain {
namespace {

// A log that was filtered, joined or misread may start with a process that is not the command. The command is the one
// that ends last, of those that nothing is seen to start. If the first was started as commands are, the others may be
// its daemons, unless they came after it.
ProcessId later_command(const History& history) {
  ProcessId last = 0;
  for (ProcessId id = 1; id < history.processes().size(); ++id) {
    const Process& process = history[id];
    const bool may_be_daemon =
        history[0].has_executed && process.pid != history[0].pid && process.first < history[0].last;
    if (process.parent == no_process && process.end.has_come() && !may_be_daemon && process.last > history[last].last)
      last = id;
  }
  return last;
}

// Whether what passed for the command's end is followed by more of it, or by a failure that may be its own. Without
// pids, it is a guess whose each record is.
bool goes_on_after_end(const History& history) {
  const Process& first = history[0];
  return std::ranges::any_of(history.processes(), [&](const Process& process) {
    if (process.last <= first.last) return false;
    if (process.end.is_failure()) return process.parent == no_process || first.pid == 0;
    return process.parent == no_process && !process.end.has_come() && (process.pid == first.pid || !first.has_executed);
  });
}

std::optional<Cause> doubt_success(Explanation& explanation) {
  const History& history = explanation.history;
  if (const ProcessId last = later_command(history); history[last].end.is_failure()) {
    Cause cause = diagnose(history, find_culprit(history, last));
    cause.guess("the log's first process succeeded, but another that it is not seen to start failed after it");
    return cause;
  }
  explanation.has_ended = explanation.log->unreadable == 0 && !goes_on_after_end(history);
  return {};
}

// The first process is the command. If it was attached to, others may stand beside it.
std::optional<Cause> find_cause(Explanation& explanation) {
  const History& history = explanation.history;
  explanation.has_ended = !history.processes().empty();
  if (history.processes().empty()) return {};
  if (history[0].end.is_failure()) return diagnose(history, find_culprit(history, 0));
  if (history[0].end.has_come()) {
    const std::optional<Cause> doubt = explanation.log ? doubt_success(explanation) : std::nullopt;
    return doubt ? doubt : swallowed_failure(history);
  }
  explanation.has_ended = false;
  return explain_excerpt(history);
}

// People paste reports, and programs read them under a limit of 4,000 characters.
void make_presentable(Cause& cause) {
  constexpr size_t most_in_all = 3700;
  cause.program = elide_start(printable(cause.program), 300);
  cause.summary = elide_end(printable(cause.summary), 600);
  if (cause.summary.starts_with("the traced process")) cause.summary[0] = 'T';
  // What to do comes after what was seen.
  std::ranges::stable_sort(cause.evidence, {}, [](const Exhibit& exhibit) {
    return exhibit.title == "Try" ? 2 : exhibit.title == "Command" ? 1 : 0;
  });
  for (Exhibit& exhibit : cause.evidence) {
    for (std::string& line : exhibit.lines) line = printable(line);
  }
  const auto size = [&] {
    size_t total = character_count(cause.summary) + character_count(cause.program);
    for (const Exhibit& exhibit : cause.evidence) {
      for (const std::string& line : exhibit.lines) total += exhibit.title.size() + 3 + character_count(line);
    }
    return total;
  };
  for (size_t width = most_in_all; size() > most_in_all && width > 20; width = width * 9 / 10) {
    for (Exhibit& exhibit : cause.evidence) {
      for (std::string& line : exhibit.lines) {
        // Half a command must not run if it is pasted.
        if (exhibit.title == "Command" && character_count(line) > width && !line.starts_with('#'))
          line.insert(0, "# too long to show whole: ");
        line = elide_end(line, width);
      }
    }
  }
}

}  // namespace

std::vector<ProcessId> Explanation::chain() const {
  std::vector<ProcessId> ids;
  for (ProcessId id = cause ? cause->process : no_process; id != no_process; id = history[id].parent) ids.push_back(id);
  std::ranges::reverse(ids);
  return ids;
}

void conclude(Explanation& explanation) {
  if (!explanation.cause) explanation.cause = find_cause(explanation);
  const History& history = explanation.history;
  std::optional<Cause>& cause = explanation.cause;
  std::optional<Timing>& timing = explanation.timing = time_run(history);
  const Dossier* dossier = cause ? history[cause->process].dossier.get() : nullptr;
  if (dossier != nullptr && dossier->stuck.empty() && cause->kind != Cause::Kind::blocked && timing &&
      timing->is_mostly_waiting())
    cause->add("Time", {timing->summary});
  if (history.forgotten() > 0)
    explanation.notes.push_back(
        fmt::format("{} processes are not listed, to save memory.", with_commas(history.forgotten())));
  if (history.flow().is_cut())
    explanation.notes.emplace_back("So many files were written that the later ones were not followed.");
  hide_secrets(explanation);
  if (cause) make_presentable(*cause);
  if (timing) timing->summary = elide_end(printable(timing->summary), 600);
  for (std::string& note : explanation.notes) note = printable(note);
}

void explain_logs(std::span<const std::string> paths, const trace::LogOptions& options, Explanation& out) {
  out.history.ask_what_keeps = [&](ProcessId id, bool) {
    return what_keeps(out.history, standstill_in(out.history), id);
  };
  out.log = trace::read_logs(paths, out.history, options);
  if (out.log->unreadable > 0)
    out.notes.push_back(fmt::format("{} could not be read. The first: {}.", counted(out.log->unreadable, "record"),
                                    out.log->first_unreadable));
  conclude(out);
}

}  // namespace binsmith::explain
