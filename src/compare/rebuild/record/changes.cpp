#include "rebuild/record/changes.h"

#include <fcntl.h>
#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <filesystem>

#include "base/descriptor.h"
#include "base/paths.h"
#include "base/text.h"
#include "trace/calls/targets.h"

namespace binsmith::rebuild {
namespace {

using trace::Verb;

std::string path_from(trace::Tid thread, const trace::Path& path) {
  return rebuild::path_from(thread, path.folder ? path.folder->number : AT_FDCWD, path.name.bytes);
}

std::string path_of(const std::string& path, int flags) {
  const Descriptor file(open(path.c_str(), O_PATH | O_CLOEXEC | flags));
  return file ? trace::target_of(getpid(), file.get()) : "";
}

}  // namespace

std::string path_from(trace::Tid thread, int folder, const std::string& name) {
  if (!name.starts_with('/')) {
    const std::string start =
        folder != AT_FDCWD ? fmt::format("/proc/{}/fd/{}", thread, folder) : fmt::format("/proc/{}/cwd", thread);
    return name.empty() ? start : fmt::format("{}/{}", start, name);
  }
  // These would mean our own descriptors.
  constexpr auto aliases = std::to_array<std::pair<std::string_view, std::string_view>>({{"/proc/self", ""},
                                                                                         {"/dev/fd", "/fd"},
                                                                                         {"/dev/stdin", "/fd/0"},
                                                                                         {"/dev/stdout", "/fd/1"},
                                                                                         {"/dev/stderr", "/fd/2"}});
  for (const auto& [alias, meaning] : aliases) {
    if (is_within(name, alias)) return fmt::format("/proc/{}{}{}", thread, meaning, name.substr(alias.size()));
  }
  return name;
}

std::optional<NamedChange> named_change(const trace::Event& event) {
  const Verb verb = event.call->verb();
  if (const auto* open = std::get_if<trace::action::Open>(&event.call->action())) {
    if (!open->writes && !open->creates && !open->truncates) return {};
    return NamedChange{verb, {path_from(event.thread, open->path)}, true, open->truncates};
  }
  const auto* change = std::get_if<trace::action::Change>(&event.call->action());
  if (change == nullptr || verb == Verb::mount) return {};
  NamedChange named{.verb = verb, .follows_links = change->follows_links, .replaces = change->replaces};
  if (change->source) named.paths.push_back(path_from(event.thread, *change->source));
  named.paths.push_back(path_from(event.thread, change->path));
  return named;
}

void select_named_changes(trace::Selection& selection) {
  constexpr uint64_t changing = O_WRONLY | O_RDWR | O_CREAT | O_TRUNC;
  if (!selection.calls.contains("openat")) {
    selection.conditions.push_back({"open", 1, trace::Condition::Kind::has_any_bit, changing});
    selection.conditions.push_back({"openat", 2, trace::Condition::Kind::has_any_bit, changing});
  }
  selection.add_calls({Verb::open, Verb::remove, Verb::rename, Verb::make, Verb::link, Verb::set_mode, Verb::set_times,
                       Verb::change, Verb::change_link});
}

std::string resolved(const std::string& path, bool follows_links) {
  constexpr int most_links = 40;
  std::filesystem::path name = trim(path, "/").empty() ? path : path.substr(0, path.find_last_not_of('/') + 1);
  // A link that dangles still says where a file would be created.
  for (int links = 0; links < most_links; ++links) {
    if (std::string found = path_of(name, follows_links ? 0 : O_NOFOLLOW); !found.empty()) return found;
    std::error_code error;
    const std::filesystem::path target = std::filesystem::read_symlink(name, error);
    if (error) break;
    name = name.parent_path() / target;
  }
  const std::string folder = path_of(name.parent_path(), 0);
  return folder.empty() ? "" : (folder / name.filename()).native();
}

}  // namespace binsmith::rebuild
