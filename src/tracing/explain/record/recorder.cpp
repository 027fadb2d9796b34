#include "explain/record/recorder.h"

#include <fmt/core.h>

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
  return {std::string(call),  std::string(error), std::string(subject), is_path,
          event_.is_injected, history_.order(),   dossier_.progress};
}

bool Recorder::settle(std::string_view key, std::string_view subject, bool is_path) {
  if (event_.error.empty()) {
    dossier_.failures.forgive(key);
  } else if (is_telling_failure()) {
    dossier_.failures.add(key, failure(event_.name, event_.error, subject, is_path));
  }
  return event_.error.empty();
}

bool Recorder::settle(std::string_view subject) {
  if (event_.error.empty() ? dossier_.failures.all().empty() : !is_telling_failure()) return event_.error.empty();
  return settle(fmt::format("{}/{}", event_.name, subject), subject, false);
}

bool Recorder::settle_path(std::string_view name) { return !name.empty() && settle(base_name(name), name, true); }

}  // namespace binsmith::explain
