#include "explain/loops.h"

#include <fmt/core.h>

#include <algorithm>

#include "base/text.h"
#include "explain/meanings.h"
#include "explain/messages.h"
#include "explain/record/targets.h"

namespace binsmith::explain {
namespace {

using LoopStep = LastCalls::Step;

trace::Verb verb_of(const LoopStep& step) { return trace::signature_named(step.name).verb; }

bool is_a_poll(const LoopStep& step) {
  const trace::Verb verb = verb_of(step);
  return verb == trace::Verb::poll || verb == trace::Verb::select || verb == trace::Verb::epoll;
}

// Reading the clock, masking signals and the like go with any loop.
bool only_keeps_house(const LoopStep& step) {
  return step.error.empty() && (verb_of(step) == trace::Verb::none || verb_of(step) == trace::Verb::futex ||
                                verb_of(step) == trace::Verb::sleep || verb_of(step) == trace::Verb::resume);
}

std::string subject_of(const Dossier& dossier, const LoopStep& step) {
  if (step.descriptor >= 0) {
    const std::string target = target_of(dossier, {step.descriptor});
    return target.empty() ? fmt::format("descriptor {}", step.descriptor) : is_pipe(target) ? "a pipe" : target;
  }
  const Failure* last = nullptr;
  for (const auto& [key, failure] : dossier.failures.all()) {
    if (failure.call == step.name && failure.error == step.error && (last == nullptr || failure.order > last->order))
      last = &failure;
  }
  // A search tries a new path each time.
  return last != nullptr && last->attempts > last->sought.size() ? last->subject : "";
}

std::optional<Rut> rut_at_failure(const Dossier& dossier, const LastCalls::Loop& loop, const LoopStep& step) {
  if (step.error == "EBADF" && (loop.has_changing_descriptors || step.name == "fcntl")) {
    constexpr int usual_limit = 1024;
    if (step.name == "close" && step.descriptor < usual_limit) return {};
    return Rut{
        fmt::format("goes through every descriptor that it could have, with {}{} (EBADF)", step.name,
                    step.descriptor >= 0
                        ? fmt::format(", and is at {}", with_commas(static_cast<uint64_t>(step.descriptor)))
                        : ""),
        "its limit on open files (RLIMIT_NOFILE) is huge, as in some containers: lower it with ulimit -n 1024, or "
        "docker run --ulimit nofile=1024"};
  }
  if (verb_of(step) == trace::Verb::futex)
    return Rut{"waits for another of its threads, and wakes now and then to look",
               "the work, or the fault, is in another thread: trace with -f to see it"};
  const std::string subject = subject_of(dossier, step);
  const trace::Verb verb = verb_of(step);
  if (subject.empty() && (verb == trace::Verb::open || verb == trace::Verb::look || verb == trace::Verb::query ||
                          verb == trace::Verb::execute))
    return {};
  if (step.error == "EAGAIN" && (verb == trace::Verb::read || verb == trace::Verb::write))
    return Rut{fmt::format("keeps trying to {} {}, which is not ready (EAGAIN)",
                           verb == trace::Verb::read ? "read" : "write to", subject)};
  const Meaning meaning = meaning_of({step.name, step.error, subject});
  return Rut{fmt::format("keeps calling {}{}, which fails with {} ({}){}", step.name,
                         subject.empty() ? "" : " on " + subject, step.error, error_words(step.error),
                         meaning.reason.empty() ? "" : fmt::format(", meaning {}", meaning.reason)),
             std::string(meaning.advice)};
}

}  // namespace

std::optional<Rut> rut_of(const History& history, Tid thread) {
  const std::optional<LastCalls::Loop> loop = history.last_calls().loop_of(thread);
  const ProcessId id = history.process_of(thread);
  if (!loop || id == no_process || !history[id].dossier) return {};
  const Dossier& dossier = *history[id].dossier;
  const std::vector<LoopStep>& round = loop->round;
  const auto moves_data = [](const LoopStep& step) {
    const trace::Verb verb = verb_of(step);
    return (verb == trace::Verb::read || verb == trace::Verb::write || verb == trace::Verb::copy) &&
           step.error.empty() && !step.gave_zero;
  };
  // One that logs its failure each time is stuck all the same.
  const auto failed = std::ranges::max_element(
      round, {}, [](const LoopStep& step) { return step.error.empty() ? -1 : weight_of(step.name, step.error); });
  const bool is_at_work = std::ranges::any_of(round, moves_data);
  if (!failed->error.empty() && (!is_at_work || weight_of(failed->name, failed->error) >= Weight::refusal))
    return rut_at_failure(dossier, *loop, *failed);
  if (is_at_work) return {};

  if (const auto end = std::ranges::find_if(round, [](const LoopStep& it) { return verb_of(it) == trace::Verb::read; });
      end != round.end() && !loop->has_changing_descriptors && loop->rounds > 3)
    return Rut{fmt::format("keeps reading {}, which is at its end", subject_of(dossier, *end)),
               "the other side has closed it or has no more to write, and the program takes that for a pause"};
  if (const LoopStep& only = round.front(); round.size() == 1 && !only.path.empty())
    return Rut{fmt::format("calls {} on {} again and again", only.name, only.path),
               only.path == "/etc/localtime"
                   ? "the C library does so for each conversion of a time, unless TZ is set: TZ=:/etc/localtime"
                   : ""};
  const auto poll = std::ranges::find_if(round, is_a_poll);
  if (!std::ranges::all_of(round, [](const LoopStep& it) { return is_a_poll(it) || only_keeps_house(it); })) return {};
  if (poll != round.end() && !poll->gave_zero)
    return Rut{
        fmt::format("spins: {} says at once that a descriptor is ready, and it does nothing with that", poll->name),
        "a descriptor whose other side has hung up stays ready for ever"};
  if (poll != round.end()) {
    const LoopStep awaited{.descriptor = poll->descriptor >= 0 ? poll->descriptor : dossier.asked_socket};
    return Rut{awaited.descriptor < 0
                   ? fmt::format("waits in {}, which keeps timing out with nothing ready", poll->name)
                   : fmt::format("waits for {}, and {} keeps timing out", subject_of(dossier, awaited), poll->name)};
  }
  if (std::ranges::count(round, "sched_yield", &LoopStep::name) > 0)
    return Rut{"spins in sched_yield, waiting for another thread or process"};
  return {};
}

std::optional<Rut> polling_of(const History& history, ProcessId id) {
  const Polling* polling = history[id].dossier ? &history[id].dossier->polling : nullptr;
  const Polling::Probe* probe = polling != nullptr ? polling->awaited() : nullptr;
  // It may have found what it waited for, and gone on.
  constexpr Order longest_round = 2000;
  if (probe == nullptr || history[id].last - std::min(history[id].last, polling->last_sleep()) > longest_round)
    return {};
  const std::string tries = fmt::format("it has slept and tried again {} times", with_commas(polling->rounds()));
  if (probe->call.empty())
    return Rut{fmt::format("runs {} again and again{}; {}", probe->subject,
                           probe->error.empty() ? "" : ", which ends with " + probe->error, tries)};
  if (probe->error == "ENOENT")
    return Rut{fmt::format("polls for {}, which does not exist (ENOENT); {}", probe->subject, tries)};
  if (probe->error.empty())
    return Rut{fmt::format("polls {}, and waits for it to change or go away; {}", probe->subject, tries)};
  return Rut{fmt::format("polls {}, where {} fails with {} ({}); {}", probe->subject, probe->call, probe->error,
                         error_words(probe->error), tries),
             std::string(meaning_of({probe->call, probe->error, probe->subject}).advice)};
}

}  // namespace binsmith::explain
