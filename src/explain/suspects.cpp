#include "explain/suspects.h"

#include <algorithm>
#include <array>
#include <system_error>

#include "base/text.h"
#include "trace/calls/syscall.h"

namespace binsmith::explain {
namespace {

using Standing = Suspect::Standing;

bool continues_a_name(char c) { return is_letter(c) || is_digit(c) || c == '_' || c == '-' || c == '+'; }

bool mentions(std::string_view line, std::string_view name) {
  for (size_t at = name.empty() ? std::string_view::npos : line.find(name); at != std::string_view::npos;
       at = line.find(name, at + 1)) {
    const std::string_view after = line.substr(at + name.size());
    const bool goes_on = !after.empty() && (continues_a_name(after[0]) || after[0] == '/' ||
                                            (after[0] == '.' && after.size() > 1 && continues_a_name(after[1])));
    if (!goes_on && (at == 0 || (!continues_a_name(line[at - 1]) && line[at - 1] != '.'))) return true;
  }
  return false;
}

bool complains(std::string_view line) {
  const std::string text = lower_case(line);
  return std::ranges::any_of(std::array{"not found", "no such", "cannot", "can't", "could not", "couldn't", "unable",
                                        "missing", "failed", "no rule", "not exist", "denied"},
                             [&](const char* cue) { return contains(text, cue); });
}

// "operation failed" leaves the cause open. "line 3: bad value" does not.
bool says_nothing(std::string_view headline) {
  const std::string_view message = contains(headline, ": ") ? headline.substr(headline.find(": ") + 2) : headline;
  const std::string text = lower_case(message);
  const size_t words = split(message, " ").size();
  const bool only_gives_up = words <= 4 && (contains(text, "fail") || contains(text, "error") ||
                                            contains(text, "abort") || contains(text, "wrong"));
  return (words <= 1 || only_gives_up) && std::ranges::none_of(message, [](char c) {
           return is_digit(c) || c == '\'' || c == '"' || c == '/' || c == ':';
         });
}

struct Echo {
  int naming = 0;  // How surely the process's words name the subject.
  bool has_error = false;
};

Echo echo_of(const Failure& failure, const Dossier& dossier, const std::vector<Words::Line>& lines) {
  const std::string_view name = failure.is_path ? base_name(failure.subject) : std::string_view(failure.subject);
  // A linker says "-lz" for libz.so, and pkg-config "zlib" for zlib.pc.
  const std::string_view stem = name.substr(0, name.find('.', 1));
  const bool was_read =
      std::ranges::any_of(dossier.inputs, [&](const Dossier::Input& input) { return base_name(input.path) == name; });
  const std::string words = error_words(failure.error);
  Echo echo;
  for (const auto& [text, order] : lines) {
    if (order < failure.order) continue;
    const bool has_error =
        (!words.empty() && contains(lower_case(text), lower_case(words))) || contains(text, failure.error);
    const bool is_complaint = has_error || complains(text);
    const bool is_warning = contains(lower_case(text), "warning") || contains(text, "ignored");
    int naming = 0;
    if (mentions(text, name) && (is_complaint || (contains(name, ".") && !was_read))) {
      naming = is_complaint ? 60 : 45;
    } else if (is_complaint && failure.is_path && stem.size() > 1 && stem != name && !was_read &&
               (mentions(text, stem) ||
                (stem.starts_with("lib") && mentions(text, "-l" + std::string(stem.substr(3)))))) {
      naming = 40;
    }
    if (is_warning && lines.size() > 1) continue;
    echo.naming = std::max(echo.naming, naming);
    echo.has_error = echo.has_error || has_error;
  }
  return echo;
}

Suspect judge(const Failure& failure, const Dossier& dossier, const std::vector<Words::Line>& lines,
              std::string_view headline) {
  const int weight = weight_of(failure.call, failure.error);
  const Echo echo = echo_of(failure, dossier, lines);
  if (echo.naming == 0 && !failure.is_injected && is_routine_probe(failure.subject) && (weight < 60 || failure.is_path))
    return {};
  const uint64_t work_since = dossier.progress - std::min(dossier.progress, failure.progress);
  const bool is_open_question = says_nothing(headline);
  // A complaint that it went on from is not why it gave up.
  const bool is_last_complaint = echo_of(failure, dossier, {{std::string(headline), failure.order}}).naming > 0 ||
                                 work_since == 0 || is_open_question ||
                                 (!lines.empty() && echo_of(failure, dossier, {lines.back()}).naming > 0);

  Suspect suspect{&failure};
  suspect.score = weight + echo.naming + (echo.has_error ? 20 : 0) + (failure.is_injected ? 30 : 0) -
                  static_cast<int>(std::min<uint64_t>(work_since, 5)) * 2;
  if ((echo.naming > 0 && is_last_complaint) || (weight >= 45 && echo.has_error) ||
      (weight >= 45 && work_since == 0 && is_open_question)) {
    suspect.standing = Standing::convicted;
  } else if ((weight >= 60 && (work_since == 0 || is_open_question)) ||
             (weight >= 45 && work_since == 0 && complains(headline)) ||
             (work_since == 0 && (echo.has_error || (weight >= 25 && is_open_question)))) {
    suspect.standing = Standing::likely;
  }
  return suspect;
}

}  // namespace

std::vector<Suspect> suspects_in(const History& history, ProcessId id) {
  const Process& process = history[id];
  if (!process.dossier) return {};
  const Dossier& dossier = *process.dossier;
  const Words& words = dossier.errors.empty() ? dossier.output : dossier.errors;
  const std::vector<Words::Line> lines = words.lines();
  const std::string headline = words.headline();
  std::vector<Suspect> suspects;
  for (const auto& [key, failure] : dossier.failures.all()) {
    if (const Suspect suspect = judge(failure, dossier, lines, headline); suspect.failure != nullptr)
      suspects.push_back(suspect);
  }
  // bash searches for a command, and then forks a child to say that there is none.
  const Dossier* parent =
      process.parent != no_process && !process.has_executed ? history[process.parent].dossier.get() : nullptr;
  for (const auto& [key, failure] : parent != nullptr ? parent->failures.all() : dossier.failures.all()) {
    const int naming =
        parent != nullptr
            ? echo_of({failure.call, failure.error, failure.subject, failure.is_path}, dossier, lines).naming
            : 0;
    if (naming == 60) suspects.push_back({&failure, Standing::convicted, naming});
  }
  std::ranges::sort(suspects, std::greater(), [](const Suspect& suspect) {
    return std::tuple(suspect.standing, suspect.score, suspect.failure->order);
  });
  return suspects;
}

std::string error_words(std::string_view error) {
  const std::optional<int> number = trace::error_number(error);
  return number ? std::generic_category().message(*number) : "";
}

bool could_not_start(const Process& process) {
  if (!process.dossier || !process.dossier->failed_exec || process.end.kind != End::Kind::exited) return false;
  const Failure& failure = *process.dossier->failed_exec;
  // A shell reads a script that has no #! line itself.
  return process.last_spawn < failure.order &&
         (process.end.status >= 126 || failure.error != "ENOEXEC" || failure.progress == process.dossier->progress);
}

}  // namespace binsmith::explain
