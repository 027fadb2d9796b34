// Calls that name a file.
#include <algorithm>

#include "base/text.h"
#include "explain/record/recorder.h"

namespace binsmith::explain {
namespace {

constexpr size_t most_inputs = 6;
constexpr size_t most_libraries = 16;

// The libraries and headers that every process reads say nothing about one.
bool is_telling_input(std::string_view path) {
  return !path.starts_with("/usr/") && !path.starts_with("/lib") && !path.starts_with("/dev/") &&
         !is_routine_probe(path) && path != "/etc/passwd" && path != "/etc/group" && !path.ends_with(".so") &&
         !contains(path, ".so.") && !path.ends_with(".pyc");
}

}  // namespace

void Recorder::record(const action::Open& open) {
  std::string name = path_of(open.path);
  if (!settle_path(name)) return;
  const bool is_telling_name = history_.secret_sources.is_worth_reading(name, process_.program);
  const bool may_be_loaded = is_library(name);
  if (may_be_loaded) {
    // The system's own are seldom at fault.
    std::vector<Dossier::Library>& libraries = dossier_.libraries;
    if (libraries.size() == most_libraries) {
      const auto dullest =
          std::ranges::find_if(libraries.begin(), libraries.end() - 3, is_of_the_system, &Dossier::Library::path);
      libraries.erase(dullest != libraries.end() - 3 ? dullest : libraries.begin());
    }
    libraries.push_back({.path = name, .progress = dossier_.progress + 1});
  }
  std::string target = open.opened.target.value_or(std::move(name));
  const bool replaces = open.writes && (open.truncates || open.is_exclusive);
  if (open.reads && !replaces && !open.is_folder) take_input(target);
  if (open.writes) flow_.open_for_writing(id_, target, replaces);
  // An interpreter reads its sources again to quote them in a traceback.
  const bool is_quoted = dossier_.progress == dossier_.progress_at_complaint && target.ends_with(".py");
  dossier_.progress += is_routine_probe(target) || is_quoted ? 0U : 1U;
  opened(open.opened) = {.target = std::move(target),
                         .reads = open.reads,
                         .writes = open.writes,
                         .closes_on_exec = open.closes_on_exec,
                         .may_hold_secrets = open.reads && !replaces && is_telling_name,
                         .is_unread_library = may_be_loaded};
}

void Recorder::take_input(const std::string& name) {
  const std::optional<VersionId> version = flow_.read(id_, name);
  if (!version && !is_telling_input(name)) return;
  std::vector<Dossier::Input>& inputs = dossier_.inputs;
  std::erase_if(inputs, [&](const Dossier::Input& input) { return input.path == name; });
  if (inputs.size() == most_inputs) inputs.erase(inputs.begin());
  inputs.push_back({name, version});
}

// A test of whether a file is there, or empty, can carry a failure as its content does.
void Recorder::record(const action::Look& look) {
  if (!event_.error.empty() && !is_telling_failure()) return;
  const std::string name = path_of(look.path);
  if (name.empty()) return;
  if (!event_.error.empty()) {
    settle_path(name);
    return;
  }
  note_probe(name, {});
  const Failure* known = dossier_.failures.find(base_name(name));
  if (known != nullptr && known->error == "ENOENT") dossier_.failures.forgive(base_name(name));
  flow_.read(id_, name);
}

void Recorder::record(const action::Change& change) {
  const std::string name = path_of(change.path);
  const trace::Verb verb = event_.call->verb();
  if (verb == trace::Verb::rename) {
    const std::string from = path_of(change.source.value());
    if (settle_path(event_.error == "ENOENT" ? from : name)) flow_.rename(id_, from, name);
  } else if (name.empty() && change.path.folder && change.path.folder->number >= 0) {
    settle(target(*change.path.folder));
  } else if (settle_path(name) && verb == trace::Verb::remove) {
    flow_.remove(id_, name);
  }
}

void Recorder::record(const action::EnterFolder& entering) {
  const std::string name = entering.path.folder ? target(*entering.path.folder) : path_of(entering.path);
  if (settle_path(name)) dossier_.folder = name;
}

}  // namespace binsmith::explain
