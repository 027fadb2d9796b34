#include "explain/suspects.h"

#include <algorithm>

#include "base/text.h"
#include "explain/messages.h"

namespace binsmith::explain {
namespace {

using Standing = Suspect::Standing;

// How surely a line names what a call failed on. The values add to the score.
enum class Naming : uint8_t { none = 0, by_stem = 40, in_passing = 45, in_complaint = 60 };

// What the process's words say of one failure.
struct Echo {
  Naming naming = Naming::none;
  bool has_error = false;
};

// What one process said and did.
class Testimony {
 public:
  explicit Testimony(const Dossier& dossier)
      : dossier_(dossier), lines_(dossier.words().lines()), headline_(dossier.words().headline()) {}

  Echo echo_of(const Failure& failure) const {
    Echo echo;
    for (const auto& [text, order] : lines_) {
      if (order < failure.order || (lines_.size() > 1 && only_warns(text))) continue;
      echo.naming = std::max(echo.naming, naming_in(text, failure));
      echo.has_error = echo.has_error || tells_of(text, failure.error);
    }
    return echo;
  }

  std::optional<Suspect> judge(const Failure& failure) const {
    const int weight = weight_of(failure.call, failure.error);
    const Echo echo = echo_of(failure);
    const bool is_routine = is_routine_probe(failure.subject) && (weight < Weight::rare || failure.is_path);
    if (is_routine && echo.naming < Naming::in_passing && !failure.is_injected) return {};
    const int score = weight + static_cast<int>(echo.naming) + (echo.has_error ? 20 : 0) +
                      (failure.is_injected ? 30 : 0) +
                      (echo.naming != Naming::none && failure.sought.size() > 1 ? 10 : 0) -
                      2 * static_cast<int>(std::min<uint64_t>(work_since(failure), 5));
    return Suspect{&failure, standing_of(failure, weight, echo), score};
  }

  // It counts only if the process gave that very error as its reason.
  bool is_echoed(const Failure& slight) const {
    const bool names_call = slight.call.starts_with("wait") && contains(headline_, "wait");
    return !slight.call.empty() && work_since(slight) == 0 && dossier_.errors.last_order() > slight.order &&
           (tells_of(headline_, slight.error) || (names_call && gives_up(headline_)));
  }

 private:
  uint64_t work_since(const Failure& failure) const {
    return dossier_.progress - std::min(dossier_.progress, failure.progress);
  }

  Naming naming_in(std::string_view line, const Failure& failure) const {
    const std::string_view name = failure.is_path ? base_name(failure.subject) : std::string_view(failure.subject);
    // A linker says "-lz" for libz.so, and pkg-config "zlib" for zlib.pc.
    const std::string_view stem = name.substr(0, name.find('.', 1));
    const bool has_name = mentions(line, name);
    const bool has_stem =
        failure.is_path && stem.size() > 1 && stem != name &&
        (mentions(line, stem) || (stem.starts_with("lib") && mentions(line, "-l" + std::string(stem.substr(3)))));
    if (!has_name && !has_stem) return Naming::none;

    const bool has_error = tells_of(line, failure.error);
    // A plain word may match the last part of some far path by chance.
    const bool may_be_chance = failure.call.starts_with("open") && failure.sought.size() == 1 && stem == name &&
                               failure.subject.starts_with('/') && !contains(line, failure.subject) &&
                               (dossier_.folder.empty() || !failure.subject.starts_with(dossier_.folder));
    const bool is_complaint = has_error || (complains(line) && !may_be_chance);
    if (has_name && is_complaint) return Naming::in_complaint;
    if (std::ranges::any_of(dossier_.inputs,
                            [&](const Dossier::Input& input) { return base_name(input.path) == name; }))
      return Naming::none;
    if (has_name) return contains(name, ".") ? Naming::in_passing : Naming::none;
    return is_complaint ? Naming::by_stem : Naming::none;
  }

  Standing standing_of(const Failure& failure, int weight, const Echo& echo) const {
    const bool was_last = work_since(failure) == 0;
    const bool is_open = says_nothing(headline_);
    // Many look whether a file is there before they make it. Then they may name it for another reason.
    if (weight <= Weight::probe && echo.naming == Naming::in_passing && !echo.has_error && !is_open)
      return Standing::possible;
    // A complaint that it went on from is not why it gave up.
    if (echo.naming != Naming::none && (was_last || is_open || naming_in(headline_, failure) != Naming::none ||
                                        naming_in(lines_.back().text, failure) != Naming::none))
      return Standing::convicted;
    if (weight >= Weight::refusal && (echo.has_error || (was_last && is_open))) return Standing::convicted;

    if (weight >= Weight::rare && (was_last || is_open)) return Standing::likely;
    const bool fits =
        echo.has_error || (weight >= Weight::refusal && complains(headline_)) || (weight >= Weight::miss && is_open);
    return was_last && fits ? Standing::likely : Standing::possible;
  }

  const Dossier& dossier_;
  std::vector<Words::Line> lines_;
  std::string headline_;
};

}  // namespace

std::vector<Suspect> suspects_in(const History& history, ProcessId id) {
  const Process& process = history[id];
  if (!process.dossier) return {};
  const Testimony testimony(*process.dossier);
  std::vector<Suspect> suspects;
  for (const auto& [key, failure] : process.dossier->failures.all()) {
    if (const std::optional<Suspect> suspect = testimony.judge(failure)) suspects.push_back(*suspect);
  }
  if (const Failure& slight = process.dossier->slight_failure; testimony.is_echoed(slight))
    suspects.push_back({&slight, Standing::convicted, 2 * Weight::rare});
  // bash searches for a command, and then forks a child to say that there is none.
  if (!process.has_executed && process.parent != no_process && history[process.parent].dossier) {
    for (const auto& [key, failure] : history[process.parent].dossier->failures.all()) {
      if (testimony.echo_of({failure.call, failure.error, failure.subject, failure.is_path}).naming ==
          Naming::in_complaint)
        suspects.push_back({&failure, Standing::convicted, static_cast<int>(Naming::in_complaint)});
    }
  }
  std::ranges::sort(suspects, std::greater(), [](const Suspect& suspect) {
    return std::tuple(suspect.standing, suspect.score, suspect.failure->order);
  });
  return suspects;
}

bool could_not_start(const Process& process) {
  if (!process.dossier || !process.dossier->failed_exec || process.end.kind != End::Kind::exited) return false;
  const Failure& failure = *process.dossier->failed_exec;
  // A shell reads a script that has no #! line itself.
  return process.last_spawn < failure.order &&
         (process.end.status >= 126 || failure.error != "ENOEXEC" || failure.progress == process.dossier->progress);
}

}  // namespace binsmith::explain
