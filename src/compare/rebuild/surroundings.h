// What belongs to the user's folder although it lies outside: the repository of a linked worktree or a submodule, and
// whatever its links lead to.
#pragma once

#include <filesystem>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <vector>

namespace binsmith::rebuild {

class Surroundings {
 public:
  using Path = std::filesystem::path;
  using Paths = std::set<std::string, std::less<>>;

  // Both are without links. The builds run somewhere in `work`.
  Surroundings(std::string home, std::string work);

  // Has `path`, and what belongs to it in turn, copied for each build.
  void borrow(const std::string& path);

  const std::string& home() const { return home_; }
  const std::string& work() const { return work_; }
  const Paths& borrowed() const { return borrowed_; }  // None lies within another.
  const Paths& linked() const { return linked_; }      // Where the links lead that are left to lead outside.

  // Whether no build may change it.
  bool is_the_users(std::string_view path) const;

  // False for a folder above the user's, or above the builds.
  bool can_borrow(std::string_view path) const;

  // Where the copy of `path` lies, from the folder above a build's own. Empty if it has none.
  Path place_of(const Path& path) const;

  // For the copy of a link, and of a file in which git keeps a path.
  Path target_for(const Path& link) const;
  std::optional<std::string> content_for(const Path& file) const;

  // What a build's environment needs in place of ours, as NAME=VALUE.
  std::vector<std::string> variables(const Path& site) const;

 private:
  // A path that stands in a file.
  struct Pointer {
    std::string before;
    std::string after;
    Path target;
  };

  void survey(const Path& folder, bool is_in_repository);
  void note_link(const Path& link, bool is_in_repository);
  void note_repository(const Path& folder);
  void note_work_tree(const Path& folder);
  void guard_repositories_above(Path folder);
  Path note_pointer(const Path& file, std::string_view key);

  std::string home_;
  std::string work_;
  Paths borrowed_;
  Paths linked_;
  Paths guarded_;
  Paths repositories_;
  std::map<std::string, Pointer> pointers_;  // By their files.
  std::map<std::string, Path> variables_;
};

// The one of `roots` that `path` is or lies below. Empty if there is none.
std::string_view root_among(const Surroundings::Paths& roots, std::string_view path);

}  // namespace binsmith::rebuild
