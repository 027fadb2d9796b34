#include "explain/record/recorder.h"

#include <fmt/core.h>

#include "base/text.h"

namespace binsmith::explain {

using trace::has_flag;
using trace::string_in;

std::string_view Recorder::argument(size_t at) {
  for (; known_ <= at; ++known_) arguments_.at(known_) = trace::without_name(rest_.next());
  return arguments_.at(at);
}

std::string Recorder::path(size_t at) {
  std::optional<trace::Quoted> name = string_in(argument(at));
  if (!name || name->bytes.empty()) return {};
  std::string& bytes = name->bytes;
  if (bytes.size() > longest_path) bytes = bytes.substr(0, longest_path);
  const std::string_view folder = at > 0 && !bytes.starts_with('/') ? argument(at - 1) : "";
  if (folder.empty() || folder.starts_with('"')) return joined(dossier_.folder, std::move(bytes));
  if (!has_flag(folder, "AT_FDCWD")) return joined(target_of(dossier_, folder), std::move(bytes));
  if (const auto known = trace::target_in(folder)) {
    if (dossier_.folder.empty()) dossier_.start_folder = *known;
    dossier_.folder = *known;
  }
  return joined(dossier_.folder, std::move(bytes));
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
