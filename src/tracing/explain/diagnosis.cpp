#include "explain/diagnosis.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>

#include "base/text.h"
#include "explain/evidence.h"
#include "explain/libraries.h"
#include "explain/makers.h"
#include "explain/meanings.h"
#include "explain/messages.h"
#include "explain/suspects.h"

namespace binsmith::explain {
namespace {

using Standing = Suspect::Standing;

bool said(const Dossier& dossier, std::string_view part, Order since = 0) {
  const std::vector<Words::Line> lines = dossier.errors.lines();
  return std::ranges::any_of(
      lines, [&](const Words::Line& line) { return line.order > since && contains(lower_case(line.text), part); });
}

bool blame_tracing(const History& history, Cause& cause) {
  // Debuggers and LeakSanitizer call ptrace in a child that they fork for it.
  const Process& failed = history[cause.process];
  const Failure* ptrace = failed.dossier->failures.find("ptrace/");
  const bool was_refused = ptrace != nullptr && ptrace->error == "EPERM";
  if (was_refused && !failed.has_executed && failed.parent != no_process && history[failed.parent].dossier) {
    cause.process = failed.parent;
    cause.thread = history[failed.parent].pid;
  }
  const Process& process = history[cause.process];
  const Dossier& dossier = *process.dossier;
  if (said(dossier, "leaksanitizer does not work under ptrace") ||
      said(dossier, "leaksanitizer has encountered a fatal error")) {
    cause.summary =
        fmt::format("Tracing itself made {} fail: its LeakSanitizer cannot work under ptrace.", process.name());
    cause.advise("run it again with ASAN_OPTIONS=detect_leaks=0");
    return true;
  }
  if (was_refused) {
    cause.is_guess = true;
    cause.summary = fmt::format(
        "Tracing itself probably made {} fail: it was refused ptrace (EPERM), and a process can have only one tracer.",
        process.name());
    return true;
  }
  const bool noticed = said(dossier, "effective uid is not 0") || said(dossier, "no new privileges");
  if (dossier.lost_privileges.empty() && !noticed) return false;
  cause.is_guess = !noticed;
  cause.summary =
      fmt::format("Tracing itself {}made {} fail: it is {}, and gains no privileges while an ordinary user traces it.",
                  noticed ? "" : "probably ", process.name(),
                  dossier.lost_privileges.empty() ? "set-uid" : dossier.lost_privileges);
  cause.advise("trace it as root");
  return true;
}

// Compilers, run-times and sanitizers catch a fault, report it, and exit.
std::string_view reported_fault(const Dossier& dossier) {
  for (const auto& [name, delivery] : dossier.signals) {
    if (!delivery.info.fault_address && name != "SIGABRT") continue;
    for (const char* cue :
         {"segmentation", "segv", "signal", "illegal instruction", "bus error", "floating point", "aborted", "crash"}) {
      if (said(dossier, cue, delivery.order)) return name;
    }
  }
  return {};
}

// The calls that fail for want of memory are not all traced, and few programs say that they did.
bool blame_address_space(const Process& process, Cause& cause) {
  const std::optional<int64_t> limit = soft_limit(process, "RLIMIT_AS");
  if (!limit) return false;
  const auto& failures = process.dossier->failures.all();
  const bool says_so = said(*process.dossier, "memory") || said(*process.dossier, "alloc");
  const bool was_refused =
      (says_so && process.dossier->was_refused_memory) || std::ranges::any_of(failures, [](const auto& item) {
        return item.second.error == "ENOMEM" && !meaning_of(item.second).is_limit;
      });
  if (!was_refused && process.dossier->peak_address_space + 2 * MiB < static_cast<uint64_t>(*limit)) return false;
  cause.kind = Cause::Kind::limit;
  cause.is_guess = !was_refused;
  cause.summary = fmt::format(
      "{} {}ran out of memory (ENOMEM) at its limit on address space (RLIMIT_AS, {}), and ended with {}.",
      process.name(), was_refused ? "" : "probably ", byte_size(static_cast<uint64_t>(*limit)), process.end.text());
  cause.advise("raise the limit, which ulimit -v sets");
  return true;
}

void diagnose_exit(const History& history, const std::vector<Suspect>& suspects, Cause& cause) {
  const Process& process = history[cause.process];
  const Dossier& dossier = *process.dossier;
  std::string headline = dossier.words().headline();
  // It reports to its parent, as rustc does to cargo, and that puts it into words.
  if (headline.starts_with("{\"") && process.parent != no_process && history[process.parent].dossier)
    headline = history[process.parent].dossier->words().headline();
  const bool is_quotable = !headline.empty() && looks_like_text(headline);
  cause.summary =
      fmt::format("{}{} exited with {}", process.is_seen ? "" : "A child of ", process.name(), process.end.status);
  if (!is_quotable) {
    cause.summary += process.is_seen && history.shows_transfers ? " and gave no reason." : ".";
  } else {
    cause.summary +=
        fmt::format("{} \"{}\".", dossier.errors.empty() ? " after printing" : ", saying", elide_end(headline, 240));
  }
  std::vector<std::string> lines;
  for (const Suspect& suspect : suspects) {
    const Failure& failure = *suspect.failure;
    const bool is_recent = failure.progress == dossier.progress;
    if (lines.size() < 3 && (suspect.score >= 45 || (is_recent && !is_quotable)))
      lines.push_back(fmt::format("{} {} failed with {}", failure.call, failure.subject, failure.error));
  }
  cause.add("Perhaps", std::move(lines));
  // A helper may meet the error, and leave it to another process to complain.
  for (const auto& [failure, helper] : history.refusals) {
    if (failure.order > dossier.words().last_order() || !said(dossier, lower_case(failure.subject), failure.order))
      continue;
    cause.extend(fmt::format("; before that, {} on {} had failed in {} with {} ({})", failure.call, failure.subject,
                             helper, failure.error, error_words(failure.error)));
    break;
  }
  if (!history.shows_transfers) cause.advise("trace write too, as the log does not show what it said");
  if (is_cut(headline) && headline.size() < 240) cause.advise("trace with -s 4096, as the log cuts its words short");
}

void diagnose_end(const History& history, Cause& cause) {
  const Process& process = history[cause.process];
  if (could_not_start(process)) return diagnose_failed_start(history, cause);
  if (blame_tracing(history, cause) || blame_address_space(process, cause)) return;
  if (process.end.kind == End::Kind::killed) return diagnose_signal(history, process.end.signal, cause);
  if (const std::string_view fault = reported_fault(*process.dossier); !fault.empty())
    return diagnose_signal(history, fault, cause);
  const std::vector<Suspect> suspects = suspects_in(history, cause.process);
  if (blame_library(history, suspects, cause)) return;
  if (suspects.empty() || suspects.front().standing == Standing::possible)
    return diagnose_exit(history, suspects, cause);
  cause.is_guess = suspects.front().standing == Standing::likely;
  diagnose_failed_call(history, *suspects.front().failure, cause);
}

// To be killed is seldom the cause. A time-out only ends what was already stuck.
void add_what_kept_it(const Process& process, Cause& cause) {
  const Dossier& dossier = *process.dossier;
  const bool obeyed = process.end.kind == End::Kind::killed || process.end.status > 128 ||
                      (cause.kind == Cause::Kind::exit && says_nothing(dossier.words().headline()) &&
                       process.ended.value_or(Time()) - dossier.told_to_end.value_or(Time()) < std::chrono::seconds(1));
  if (dossier.stuck.empty() || !obeyed || cause.kind == Cause::Kind::limit) return;
  std::string_view state = dossier.stuck.front();
  state.remove_suffix(1);
  if (cause.kind == Cause::Kind::failed_call) return cause.add("Told to end", dossier.stuck);
  cause.extend(
      fmt::format("{} at this point: {}", cause.kind == Cause::Kind::signal ? "," : "; it was told to end", state));
  cause.add("Waiting", {dossier.stuck.begin() + 1, dossier.stuck.end()});
}

}  // namespace

Cause diagnose(const History& history, const Culprit& culprit) {
  const Process& process = history[culprit.process];
  Cause cause{.process = culprit.process, .thread = process.pid, .program = std::string(process.program)};
  if (process.dossier) {
    diagnose_end(history, cause);
    add_what_kept_it(process, cause);
    const std::string flaw = cause.kind != Cause::Kind::failed_call ? flaw_of_input(history, culprit.process) : "";
    if (!flaw.empty()) cause.extend("; " + flaw);
  } else {
    cause.kind = process.end.kind == End::Kind::killed ? Cause::Kind::signal : Cause::Kind::exit;
    cause.summary = fmt::format("{} ended with {}, too many failures ago for more to be remembered.", process.name(),
                                process.end.text());
  }
  cause.add("Unnoticed", culprit.trail);
  if (!culprit.doubt.empty()) cause.guess(culprit.doubt);
  if (!process.is_seen) cause.advise("trace again with -f, as the log does not follow this child");
  if (cause.kind != Cause::Kind::failed_call) add_inputs(history, cause);
  add_last_words(history[cause.process], cause);
  add_command(history, cause);
  return cause;
}

}  // namespace binsmith::explain
