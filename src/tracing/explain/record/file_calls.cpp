// Calls that name a file.
#include <algorithm>

#include "base/text.h"
#include "explain/record/recorder.h"

namespace binsmith::explain {
namespace {

using trace::has_flag;

constexpr size_t most_inputs = 6;
constexpr size_t most_libraries = 4;

bool is_library(std::string_view path) {
  return path.ends_with(".so") || path.ends_with(".node") ||
         (contains(base_name(path), ".so.") && !path.ends_with(".cache"));
}

// The libraries and headers that every process reads say nothing about one.
bool is_telling_input(std::string_view path) {
  return !path.starts_with("/usr/") && !path.starts_with("/lib") && !path.starts_with("/dev/") &&
         !is_routine_probe(path) && path != "/etc/passwd" && path != "/etc/group" && !path.ends_with(".so") &&
         !contains(path, ".so.") && !path.ends_with(".pyc");
}

}  // namespace

void Recorder::open() {
  std::string name = path();
  if (!settle_path(name)) return;
  const std::string_view flags = event_.name == "creat" ? "O_WRONLY|O_TRUNC" : argument(at_ + 1);
  const bool is_telling_name = history_.secret_sources.is_worth_reading(name, process_.program);
  const bool may_be_loaded = is_library(name);
  if (may_be_loaded) {
    if (dossier_.libraries.size() == most_libraries) dossier_.libraries.erase(dossier_.libraries.begin());
    dossier_.libraries.push_back({name});
  }
  std::string target = trace::target_in(event_.result).value_or(std::move(name));
  const bool reads = !has_flag(flags, "O_WRONLY");
  const bool writes = !reads || has_flag(flags, "O_RDWR");
  const bool replaces = writes && (has_flag(flags, "O_TRUNC") || has_flag(flags, "O_EXCL"));
  if (reads && !replaces && !has_flag(flags, "O_DIRECTORY")) take_input(target);
  if (writes) flow_.open_for_writing(id_, target, replaces);
  dossier_.progress += is_routine_probe(target) ? 0U : 1U;
  descriptors()[descriptor_in(event_.result)] = {.target = std::move(target),
                                                 .reads = reads,
                                                 .writes = writes,
                                                 .closes_on_exec = has_flag(flags, "O_CLOEXEC"),
                                                 .may_hold_secrets = reads && !replaces && is_telling_name,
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
void Recorder::look() {
  if (!event_.error.empty() && !is_telling_failure()) return;
  const std::string name = path();
  if (name.empty()) return;
  if (!event_.error.empty()) {
    settle_path(name);
    return;
  }
  const Failure* known = dossier_.failures.find(base_name(name));
  if (known != nullptr && known->error == "ENOENT") dossier_.failures.forgive(base_name(name));
  flow_.read(id_, name);
}

void Recorder::change() { settle_path(path()); }

void Recorder::remove() {
  const std::string name = path();
  if (settle_path(name)) flow_.remove(id_, name);
}

void Recorder::rename() {
  const std::string from = path();
  const std::string to = path(at_ == 0 ? 1 : 3);
  if (settle_path(event_.error == "ENOENT" ? from : to)) flow_.rename(id_, from, to);
}

void Recorder::change_folder() {
  const std::string name = event_.name == "fchdir" ? target() : path();
  if (settle_path(name)) dossier_.folder = name;
}

}  // namespace binsmith::explain
