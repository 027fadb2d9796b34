#include "explain/explanation.h"

#include <fmt/core.h>
#include <unistd.h>

#include <algorithm>
#include <array>

#include "base/text.h"
#include "explain/diagnosis.h"
#include "explain/hang.h"

namespace binsmith::explain {
namespace {

bool is_waiting(const Standstill::Member& member) {
  return std::ranges::any_of(
      member.threads, [](const Standstill::Waiter& waiter) { return !waiter.call.empty() || waiter.is_stopped; });
}

// The first process is the command. If it was attached to, others may stand beside it.
std::optional<Cause> find_cause(Explanation& explanation) {
  const History& history = explanation.history;
  if (history.processes().empty()) return {};
  if (history[0].end.is_failure()) return diagnose(history, find_culprit(history, 0));
  if (history[0].end.has_come()) return {};

  explanation.has_ended = false;
  // A log that was cut short often stops at the crash that it was made to show.
  ProcessId last = 0;
  for (ProcessId id = 0; id < history.processes().size(); ++id) {
    if (history[id].end.is_failure() && (last == 0 || history[id].last > history[last].last)) last = id;
  }
  constexpr Order near_the_end = 20;
  const bool is_detached = history[0].end.kind == End::Kind::detached;
  if (last != 0 && history[last].is_loud &&
      (history.order() - history[last].last < near_the_end || (is_detached && history[last].end.is_crash()))) {
    Cause cause = diagnose(history, find_culprit(history, last));
    cause.guess("the log stops before the command ends, and this is the last failure in it");
    return cause;
  }
  const Standstill standstill = standstill_in(history);
  if (!standstill.members.contains(0) || !is_waiting(standstill.members.at(0))) return {};
  Cause cause = explain_hang(history, standstill, 0);
  if (!is_detached) cause.guess("this is what it was doing where the log stops; it may have gone on");
  return cause;
}

// People paste reports, and programs read them under a limit of 4,000 characters.
void make_presentable(Cause& cause) {
  constexpr size_t most_in_all = 3700;
  cause.program = elide_start(printable(cause.program), 300);
  cause.summary = elide_end(printable(without_secrets(cause.summary)), 600);
  // What to do comes after what was seen.
  std::ranges::stable_sort(cause.evidence, {}, [](const Exhibit& exhibit) {
    return exhibit.title == "Try" ? 2 : exhibit.title == "Command" ? 1 : 0;
  });
  for (Exhibit& exhibit : cause.evidence) {
    for (std::string& line : exhibit.lines) line = printable(without_secrets(std::move(line)));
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
  if (explanation.cause) make_presentable(*explanation.cause);
  const History& history = explanation.history;
  if (history.forgotten() > 0)
    explanation.notes.push_back(
        fmt::format("{} processes are not listed, to save memory.", with_commas(history.forgotten())));
  if (history.flow().is_cut())
    explanation.notes.emplace_back("So many files were written that the later ones were not followed.");
  for (std::string& note : explanation.notes) note = printable(note);
}

void explain_logs(std::span<const std::string> paths, const trace::LogOptions& options, Explanation& out) {
  out.log = trace::read_logs(paths, out.history, options);
  if (out.log->unreadable > 0)
    out.notes.push_back(fmt::format("{} could not be read. The first: {}.", counted(out.log->unreadable, "record"),
                                    out.log->first_unreadable));
  conclude(out);
}

std::string without_secrets(std::string text) {
  static const auto secrets = [] {
    std::vector<std::pair<std::string_view, std::string>> found;
    for (char** variable = environ; *variable != nullptr; ++variable) {
      const auto [name, value] = cut(*variable, '=');
      const auto is_in_name = [lower = lower_case(name)](const char* word) { return contains(lower, word); };
      if (value.size() >= 6 && !value.starts_with('/') &&
          std::ranges::any_of(std::array{"token", "secret", "key", "pass", "credential", "auth", "cookie"},
                              is_in_name) &&
          !is_in_name("author"))
        found.emplace_back(value, "$" + std::string(name));
    }
    return found;
  }();
  for (const auto& [value, name] : secrets) {
    text = replace_all(text, value, name);
    // What is left of one that was cut short.
    const size_t start = text.rfind(value.substr(0, 6));
    const size_t end = text.find("…", start);
    if (end != std::string::npos && value.starts_with(text.substr(start, end - start)))
      text.replace(start, end - start, name);
  }
  return text;
}

}  // namespace binsmith::explain
