// A copy of a folder is not always apart from it. In a linked worktree, .git is a file that says where the real HEAD
// and index are, so `git checkout` in the copy would move the user's. A link to ../common leads to the user's
// ../common.
//
// A repository is therefore copied with the folder, as a clone's is, and the copy is pointed at that. Such copies lie
// beside the build's folder under their whole paths, .outside/home/me/clone/.git, so that the relative paths between
// them hold. Most links are only read, and may lead to something huge. Their targets are copied only once a build has
// been caught writing there.
#include "rebuild/surroundings.h"

#include <fcntl.h>
#include <fmt/core.h>

#include <algorithm>

#include "base/child.h"
#include "base/interruption.h"
#include "base/mapped_file.h"
#include "base/paths.h"
#include "base/text.h"
#include "rebuild/record/changes.h"

namespace binsmith::rebuild {
namespace {

namespace fs = std::filesystem;
using Path = Surroundings::Path;

// Empty unless it is a plain file.
std::string text_of(const Path& file) {
  std::error_code error;
  if (!fs::is_regular_file(file, error)) return {};
  return read_all(Descriptor(open(file.c_str(), O_RDONLY | O_CLOEXEC)).get());
}

// The path after `key` at the start of a line, as in "gitdir: ../x" or "\tworktree = ../x".
std::string_view value_in(std::string_view text, std::string_view key) {
  for (const std::string_view line : split(text, "\n")) {
    if (!trim(line).starts_with(key)) continue;
    const std::string_view rest = trim(line).substr(key.size());
    if (key.empty() || key.ends_with(':') || trim(rest).starts_with('=')) return trim(rest, " \t=\"");
  }
  return {};
}

Path real_path(const Path& base, std::string_view path) { return path.empty() ? "" : resolved(base / path, true); }
Path pointed_at(const Path& file, std::string_view key) {
  return real_path(file.parent_path(), value_in(text_of(file), key));
}

}  // namespace

std::string_view root_among(const Surroundings::Paths& roots, std::string_view path) {
  for (; !path.empty(); path = path.substr(0, path.size() > 1 ? std::max<size_t>(folder_of(path).size(), 2) - 1 : 0)) {
    if (const auto found = roots.find(path); found != roots.end()) return *found;
  }
  return {};
}

Surroundings::Surroundings(std::string home, std::string work) : home_(std::move(home)), work_(std::move(work)) {
  survey(home_, false);
  // git sets these for its hooks, so a build that a hook starts has them.
  for (const char* name : {"GIT_DIR", "GIT_COMMON_DIR", "GIT_OBJECT_DIRECTORY", "GIT_INDEX_FILE", "GIT_WORK_TREE"}) {
    const std::string_view value = environment_variable(name);
    const Path path = real_path(home_, value);
    if (path.empty()) continue;
    variables_.emplace(name, path);
    const std::string_view kind = name;
    kind == "GIT_WORK_TREE" ? note_work_tree(path) : kind.ends_with("_DIR") ? note_repository(path) : borrow(path);
  }
  guard_repositories_above(home_);
  guard_repositories_above(work_);
}

void Surroundings::survey(const Path& folder, bool is_in_repository) {
  throw_if_interrupted();
  std::error_code error;
  for (fs::directory_iterator entry(folder, error); entry != end(entry); entry.increment(error)) {
    const Path& path = entry->path();
    const bool is_git = path.filename() == ".git";
    std::error_code ignored;
    if (entry->is_symlink(ignored)) {
      note_link(path, is_in_repository || is_git);
    } else if (entry->is_directory(ignored)) {
      survey(path, is_in_repository || is_git);
    } else if (path.native().ends_with("/.hg/sharedpath") || path.native().ends_with("/.jj/repo")) {
      note_work_tree(pointed_at(path, ""));
    }
    if (is_git) note_repository(resolved(path, true));
  }
}

void Surroundings::note_link(const Path& link, bool is_in_repository) {
  const std::string target = resolved(link, true);
  std::error_code error;
  if (!target.starts_with('/') || !place_of(target).empty() || fs::is_other(fs::status(target, error))) return;
  if (is_in_repository && can_borrow(target)) return borrow(target);
  if (!is_within(target, "/proc") && !is_within(target, "/sys") && target != "/dev") linked_.insert(target);
}

// Or the file that stands for one.
void Surroundings::note_repository(const Path& folder) {
  if (folder.empty() || !repositories_.insert(folder).second) return;
  borrow(folder);
  note_repository(note_pointer(folder, "gitdir:"));
  note_repository(note_pointer(folder / "commondir", ""));
  for (const char* name : {"config", "config.worktree"}) note_work_tree(note_pointer(folder / name, "worktree"));
  if (folder.filename() == ".git") note_work_tree(folder.parent_path());
  std::error_code error;
  for (fs::directory_iterator other(folder / "worktrees", error); other != end(other); other.increment(error))
    note_work_tree(pointed_at(other->path() / "gitdir", "").parent_path());
}

void Surroundings::note_work_tree(const Path& folder) {
  if (!folder.empty()) guarded_.insert(folder);
}

// git looks for a repository in each folder above.
void Surroundings::guard_repositories_above(Path folder) {
  while (folder.has_relative_path()) {
    folder = folder.parent_path();
    std::error_code error;
    if (!fs::exists(folder / ".git", error)) continue;
    const Path pointed = pointed_at(folder / ".git", "gitdir:");
    for (const Path& part :
         {real_path(folder, ".git"), pointed, pointed.empty() ? "" : pointed_at(pointed / "commondir", "")}) {
      if (!part.empty()) guarded_.insert(part);
    }
    if (is_within(work_, folder.native())) variables_.emplace("GIT_CEILING_DIRECTORIES", work_);
  }
}

Path Surroundings::note_pointer(const Path& file, std::string_view key) {
  const std::string text = text_of(file);
  const std::string_view value = value_in(text, key);
  Path target = real_path(file.parent_path(), value);
  if (!target.empty())
    pointers_[file] = {{text.data(), value.data()}, {value.end(), std::string_view(text).end()}, target};
  return target;
}

void Surroundings::borrow(const std::string& path) {
  if (!place_of(path).empty()) return;
  if (!can_borrow(path)) return note_work_tree(path);
  const auto is_below = [&](const std::string& other) { return is_within(other, path); };
  std::erase_if(borrowed_, is_below);
  std::erase_if(linked_, is_below);
  borrowed_.insert(path);
  survey(path, repositories_.contains(path) || contains(path + "/", "/.git/"));
}

bool Surroundings::can_borrow(std::string_view path) const {
  return !is_within(home_, path) && !is_within(work_, path);
}

bool Surroundings::is_the_users(std::string_view path) const {
  if (is_within(path, home_) || !root_among(borrowed_, path).empty()) return true;
  // The temporary folder may lie in a work tree, and compilers write to it.
  const std::string_view root = root_among(guarded_, path);
  return !root.empty() &&
         (!is_within(work_, root) || folder_of(work_).size() <= root.size() + 1 || !is_within(path, folder_of(work_)));
}

Path Surroundings::place_of(const Path& path) const {
  if (is_within(path.native(), home_)) return std::string(base_name(home_)) + path.native().substr(home_.size());
  return root_among(borrowed_, path.native()).empty() ? "" : ".outside" + path.native();
}

// A link to what is copied must lead to the copy, and any other to where it led.
Path Surroundings::target_for(const Path& link) const {
  Path target = fs::read_symlink(link);
  const Path from = place_of(link).parent_path();
  Path to = place_of((link.parent_path() / target).lexically_normal());
  if (!to.empty() && (from / target).lexically_normal() == to) return target;
  if (to.empty()) to = place_of(resolved(link, true));
  return to.empty() ? link.parent_path() / target : to.lexically_relative(from);
}

std::optional<std::string> Surroundings::content_for(const Path& file) const {
  const auto found = pointers_.find(file);
  if (found == pointers_.end()) return {};
  const auto& [before, after, target] = found->second;
  const Path place = place_of(target);
  return before + (place.empty() ? target : place.lexically_relative(place_of(file).parent_path())).native() + after;
}

std::vector<std::string> Surroundings::variables(const Path& site) const {
  std::vector<std::string> settings;
  settings.reserve(variables_.size());
  for (const auto& [name, path] : variables_) {
    const Path place = place_of(path);
    settings.push_back(fmt::format("{}={}", name, (place.empty() ? path : site / place).native()));
  }
  return settings;
}

}  // namespace binsmith::rebuild
