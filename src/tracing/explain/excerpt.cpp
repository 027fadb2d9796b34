// People paste the part of a log that looked wrong to them, so the answer is near its end. We try what says most first:
// a process that failed, a fatal signal, a failed call that the program complained of, a loop, a wait, and at last any
// failed call after which nothing more was achieved.
#include "explain/excerpt.h"

#include <fmt/core.h>

#include <algorithm>

#include "base/text.h"
#include "explain/diagnosis.h"
#include "explain/evidence.h"
#include "explain/hang.h"
#include "explain/loops.h"
#include "explain/messages.h"
#include "explain/suspects.h"

namespace binsmith::explain {
namespace {

constexpr Order near_the_end = 20;

// A log may be cut in the middle of any call.
bool may_block(const Standstill::Waiter& waiter) {
  using enum trace::Verb;
  if (const auto* opening = std::get_if<trace::action::Open>(&waiter.action)) {
    const std::string& path = opening->path.name.bytes;
    return !path.starts_with("/usr/") && !path.starts_with("/etc/") && !is_routine_probe(path) && !is_library(path);
  }
  constexpr std::array blocking = {read, write, copy,  send_file, poll,   select,  epoll,
                                   wait, futex, sleep, lock,      accept, connect, use};
  return !waiter.stopped_by.empty() || std::holds_alternative<trace::action::Lock>(waiter.action) ||
         std::ranges::count(blocking, trace::signature_named(waiter.call).verb) > 0 || contains(waiter.call, " ") ||
         has_word(
             "pause rt_sigsuspend rt_sigtimedwait restart_syscall semop semtimedop msgrcv msgsnd sync syncfs ioctl "
             "io_getevents io_uring_enter mount umount2 getrandom mq_timedreceive recvmmsg vfork",
             waiter.call);
}

Cause cause_at(const History& history, ProcessId id) {
  return {.process = id, .thread = history[id].pid, .program = std::string(history[id].program)};
}

Cause as_guess(const History& history, Cause cause, std::string_view what) {
  std::erase_if(cause.evidence, [](const Exhibit& exhibit) { return exhibit.title == "A guess"; });
  cause.guess(fmt::format("the log stops before the command ends, and this is {}", what));
  add_last_words(history[cause.process], cause);
  add_command(history, cause);
  return cause;
}

// Those that still run, the most recently active first.
std::vector<ProcessId> latest_processes(const History& history) {
  constexpr size_t most = 8;
  std::vector<ProcessId> ids;
  for (ProcessId id = 0; id < history.processes().size(); ++id) {
    if (!history[id].end.has_come() && history[id].dossier && history[id].is_seen) ids.push_back(id);
  }
  std::ranges::sort(ids, std::greater(), [&](ProcessId id) { return history[id].last; });
  ids.resize(std::min(ids.size(), most));
  return ids;
}

std::optional<Cause> last_failed_process(const History& history) {
  ProcessId last = 0;
  for (ProcessId id = 0; id < history.processes().size(); ++id) {
    if (history[id].end.is_failure() && (last == 0 || history[id].last > history[last].last)) last = id;
  }
  const bool is_detached = history[0].end.kind == End::Kind::detached;
  if (last == 0 || !history[last].is_loud ||
      (history.order() - history[last].last >= near_the_end && !(is_detached && history[last].end.is_crash())))
    return {};
  Cause cause = diagnose(history, find_culprit(history, last));
  cause.guess("the log stops before the command ends, and this is the last failure in it");
  return cause;
}

// A run-time may take faults by the thousand, and return from each.
std::optional<Cause> last_signal(const History& history, ProcessId id) {
  for (const auto& [name, delivery] : history[id].dossier->signals) {
    const auto thread = history.threads().find(delivery.thread);
    if (!has_word("SIGSEGV SIGBUS SIGILL SIGFPE SIGABRT SIGSYS SIGXCPU SIGXFSZ", name) ||
        thread == history.threads().end() || delivery.order + near_the_end < history[id].last ||
        thread->second.last_call == "rt_sigreturn")
      continue;
    Cause cause = cause_at(history, id);
    diagnose_signal(history, name, cause);
    return as_guess(history, std::move(cause), "the last signal in it");
  }
  return {};
}

// With `is_confirmed`, one that the process has spoken of, or that has few harmless uses. Otherwise any that it has not
// got past.
std::optional<Cause> last_failed_call(const History& history, ProcessId id, bool is_confirmed) {
  const Process& process = history[id];
  const std::vector<Suspect> suspects = suspects_in(history, id);
  const Failure* best = nullptr;
  for (const Suspect& suspect : suspects) {
    const Failure& failure = *suspect.failure;
    const bool was_last =
        failure.progress == process.dossier->progress && failure.order + 2 * near_the_end > process.last;
    const bool was_spoken_of = suspect.standing == Suspect::Standing::convicted &&
                               process.dossier->words().last_order() > failure.order &&
                               process.dossier->words().last_order() + 4 * near_the_end > process.last;
    const int weight = weight_of(failure.call, failure.error);
    // A miss is nearly always a step of a search that the next line would end.
    const bool is_miss = failure.error == "ENOENT" || failure.error == "ENOTDIR";
    const bool is_notable = is_miss ? weight >= Weight::miss && failure.order + 4 > process.last
                                    : weight >= Weight::miss || failure.order == process.last;
    const bool fits = is_confirmed ? was_spoken_of : was_last && is_notable;
    if (fits && best == nullptr) best = &failure;
  }
  if (best == nullptr) return {};
  Cause cause = cause_at(history, id);
  diagnose_failed_call(history, *best, cause);
  return as_guess(history, std::move(cause), "the last failure in it that was not made good");
}

std::optional<Cause> last_complaint(const History& history, ProcessId id) {
  const Words& errors = history[id].dossier->errors;
  const std::string headline = errors.headline();
  if (errors.last_order() + near_the_end < history[id].last || only_warns(headline) || !looks_like_text(headline) ||
      !(complains(headline) || contains(lower_case(headline), "error")))
    return {};
  Cause cause = cause_at(history, id);
  cause.summary = fmt::format("{} said \"{}\".", history[id].name(), elide_end(headline, 240));
  return as_guess(history, std::move(cause), "the last complaint in it");
}

std::optional<Cause> last_wait(const History& history, ProcessId root) {
  const Standstill standstill = standstill_in(history);
  const auto member = standstill.members.find(root);
  if (member == standstill.members.end()) return {};
  const auto is_in_a_rut = [&](const Standstill::Waiter& it) { return rut_of(history, it.thread).has_value(); };
  if (std::ranges::none_of(member->second.threads, may_block) && !polling_of(history, root) &&
      std::ranges::none_of(member->second.threads, is_in_a_rut))
    return {};
  Cause cause = explain_hang(history, standstill, root);
  // Whoever detached did so because it seemed to hang.
  if (history[0].end.kind == End::Kind::detached) return cause;
  if (cause.is_at_work) return {};
  cause.guess("this is what it was doing where the log stops; it may have gone on");
  return cause;
}

}  // namespace

std::optional<Cause> explain_excerpt(const History& history) {
  if (std::optional<Cause> cause = last_failed_process(history)) return cause;
  const std::vector<ProcessId> latest = latest_processes(history);
  if (latest.empty()) return {};
  const auto of_any = [&](const auto& find) -> std::optional<Cause> {
    for (const ProcessId id : latest) {
      std::optional<Cause> cause = history[id].last + 10 * near_the_end > history.order() ? find(id) : std::nullopt;
      if (cause) return cause;
    }
    return {};
  };
  std::optional<Cause> cause = of_any([&](ProcessId id) { return last_signal(history, id); });
  if (!cause) cause = of_any([&](ProcessId id) { return last_failed_call(history, id, true); });
  // Without the calls that start them, each thread seems to be a process, and the first to show need not be the main
  // one.
  if (!cause && history[0].has_executed) cause = last_wait(history, 0);
  if (!cause) cause = last_wait(history, latest.front());
  if (!cause) cause = of_any([&](ProcessId id) { return last_failed_call(history, id, false); });
  if (!cause) cause = of_any([&](ProcessId id) { return last_complaint(history, id); });
  return cause ? cause : last_wait(history, 0);
}

}  // namespace binsmith::explain
