#include "explain/record/recorder.h"

#include <fmt/core.h>

#include <algorithm>

#include "base/text.h"

namespace binsmith::explain {

std::string Recorder::path_of(const trace::Path& path) {
  if (path.name.bytes.empty()) return {};
  std::string name = path.name.bytes.substr(0, longest_path);
  if (path.folder && path.folder->number != trace::Slot::working_folder)
    return joined(target(*path.folder), std::move(name));
  if (path.folder && path.folder->target) {
    if (dossier_.folder.empty()) dossier_.start_folder = *path.folder->target;
    dossier_.folder = *path.folder->target;
  }
  return joined(dossier_.folder, std::move(name));
}

Failure Recorder::failure(std::string_view call, std::string_view error, std::string_view subject, bool is_path) const {
  Failure failed{std::string(call),  std::string(error), std::string(subject), is_path,
                 event_.is_injected, history_.order(),   dossier_.progress};
  if (error == "EADDRINUSE" || is_refused_lock(failed)) failed.holder = history_.holder_of(failed.subject, id_);
  if (error == "ECONNREFUSED") failed.holder = history_.holder_of(failed.subject, id_, Claims::Match::same_port_only);
  if (error == "ETXTBSY") failed.holder = user_of_program(joined(dossier_.folder, failed.subject));
  return failed;
}

// One that has it open for writing, if we want to run it, and else one that runs it.
std::string Recorder::user_of_program(const std::string& path) const {
  const bool wants_to_run = event_.call->verb() == trace::Verb::execute;
  const auto writes_it = [&](const auto& item) { return item.second.writes && item.second.target == path; };
  std::string own;
  for (const auto& [tid, thread] : history_.threads()) {
    const Process& other = history_[thread.process];
    if (!other.dossier || other.end.has_come()) continue;
    const bool uses_it = wants_to_run ? std::ranges::any_of(*other.dossier->descriptors, writes_it)
                                      : joined(other.dossier->start_folder, std::string(other.program)) == path;
    if (uses_it && thread.process != id_) return other.with_pid();
    if (uses_it) own = other.with_pid();
  }
  return own;
}

void Recorder::note_probe(std::string_view subject, std::string_view error) {
  if (dossier_.polling.has_slept() && !is_routine_probe(subject) && base_name(subject) != "sleep")
    dossier_.polling.note_probe({std::string(subject), std::string(event_.name), std::string(error)});
}

void Recorder::note_refusal(const Failure& failure) {
  constexpr size_t most = 64;
  if (weight_of(failure.call, failure.error) < Weight::refusal || is_routine_probe(failure.subject)) return;
  history_.refusals.push_front({failure, process_.with_pid()});
  if (history_.refusals.size() > most) history_.refusals.pop_back();
}

// These are common, so it is written in place.
void Recorder::note_slight_failure(std::string_view subject) {
  if (event_.error == "ENOTTY" || event_.error == "ESPIPE") return;  // Whoever prints a message meets them on the way.
  Failure& slight = dossier_.slight_failure;
  slight.call = event_.name;
  slight.error = event_.error;
  slight.subject = subject;
  slight.order = history_.order();
  slight.progress = dossier_.progress;
}

bool Recorder::settle(std::string_view key, std::string_view subject, bool is_path) {
  if (is_path) note_probe(subject, event_.error);
  if (event_.error.empty()) {
    dossier_.failures.forgive(key);
  } else if (is_telling_failure()) {
    Failure failed = failure(event_.name, event_.error, subject, is_path);
    if (is_path && event_.error != "ENOENT") note_refusal(failed);
    dossier_.failures.add(key, std::move(failed));
  }
  return event_.error.empty();
}

bool Recorder::settle(std::string_view subject) {
  if (!event_.error.empty() && !is_telling_failure()) note_slight_failure(subject);
  if (event_.error.empty() ? dossier_.failures.all().empty() : !is_telling_failure()) return event_.error.empty();
  return settle(fmt::format("{}/{}", event_.name, subject), subject, false);
}

bool Recorder::settle_path(std::string_view name) { return !name.empty() && settle(base_name(name), name, true); }

}  // namespace binsmith::explain
