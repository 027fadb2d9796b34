// An error names the whole path, though only one step of it is at fault.
#include <fmt/core.h>
#include <sys/stat.h>
#include <sys/statvfs.h>

#include <algorithm>
#include <filesystem>

#include "base/text.h"
#include "explain/live/obstacle.h"
#include "trace/live/proc.h"

namespace binsmith::explain {
namespace {

std::string link_target(const std::string& path) {
  std::error_code error;
  return std::filesystem::read_symlink(path, error);
}

// On the folder's entry, and not on what that leads to.
bool acts_on_name(std::string_view call) {
  return call.starts_with("unlink") || call.starts_with("rename") || call == "rmdir";
}

bool may(const Credentials& who, const struct stat& file, unsigned right) {
  const unsigned shift = who.user == file.st_uid ? 6 : std::ranges::count(who.groups, file.st_gid) > 0 ? 3 : 0;
  return who.user == 0 || (file.st_mode >> shift & right) == right;
}

Obstacle denied_by(const std::string& path, const struct stat& file, const Credentials& who) {
  return {fmt::format("{} has mode {:03o} and belongs to user {} and group {}, and it ran as user {}", path,
                      file.st_mode & 0777, file.st_uid, file.st_gid, who.user),
          "change that mode or owner, or run it as another user"};
}

// "36 35 98:0 /root POINT OPTIONS ... - TYPE SOURCE ..."
std::string mount_point_of(const std::string& path) {
  std::error_code error;
  const std::string real = std::filesystem::weakly_canonical(path, error).string() + "/";
  const std::string mounts = trace::read_pseudo_file("/proc/self/mountinfo");
  std::string_view best = "/";
  for (const std::string_view line : split_lines(mounts)) {
    const std::vector<std::string_view> words = split(line, " ");
    if (words.size() > 4 && words[4].size() > best.size() && real.starts_with(fmt::format("{}/", words[4])))
      best = words[4];
  }
  return std::string(best);
}

// `path` is the last step that exists.
Obstacle in_file_system(const std::string& path, const Failure& failure) {
  struct statvfs system{};
  if (statvfs(path.c_str(), &system) != 0) return {};
  const auto that = [&](std::string_view fact) {
    return fmt::format("the file system at {} {}", mount_point_of(path), fact);
  };
  if (failure.error == "EROFS" && (system.f_flag & ST_RDONLY) != 0) return {that("is mounted read-only")};
  if (failure.error == "EPERM" && failure.call.starts_with("mmap") && (system.f_flag & ST_NOEXEC) != 0)
    return {that("is mounted noexec")};
  if (failure.error != "ENOSPC" || system.f_blocks == 0) return {};
  if (system.f_files > 0 && system.f_favail == 0)
    return {that(fmt::format("has used all its {} inodes", with_commas(system.f_files))),
            "remove some files: their size does not matter"};
  return system.f_bavail * system.f_frsize < MiB
             ? Obstacle{that(fmt::format("is full, with {}", byte_size(system.f_blocks * system.f_frsize)))}
             : Obstacle();
}

}  // namespace

Obstacle obstacle_on_path(const std::string& path, const Failure& failure,
                          const std::optional<Credentials>& credentials) {
  const std::string& error = failure.error;
  const bool is_denied = error == "EACCES" && credentials;
  std::string reached = "/";
  struct stat status{};
  if (stat("/", &status) != 0) return {};
  for (size_t end = 0; end != path.size();) {
    end = std::min(path.find('/', end + 1), path.size());
    const std::string step = path.substr(0, end);
    if (is_denied && !may(*credentials, status, S_IXOTH)) return denied_by(reached, status, *credentials);
    if (error == "ENOTDIR" && !S_ISDIR(status.st_mode)) return {reached + " is not a folder"};
    if (struct stat next{}; stat(step.c_str(), &next) == 0) {
      std::tie(reached, status) = std::pair(step, next);
      continue;
    }
    const bool loops = errno == ELOOP;
    const std::string target = link_target(step);
    const bool is_followed = end != path.size() || !acts_on_name(failure.call);
    if (!target.empty() && !is_followed) return {};
    if (!target.empty() && error == (loops ? "ELOOP" : "ENOENT"))
      return {fmt::format("{} is a symbolic link to {}, which {}", step, target,
                          loops ? "leads round in a loop" : "does not exist"),
              "correct that link, or make what it points to"};
    if (error == "ENOENT" && end != path.size()) return {fmt::format("there is no folder {}", step)};
    break;
  }
  if (acts_on_name(failure.call) && reached == path) {
    reached = std::filesystem::path(path).parent_path();
    if (stat(reached.c_str(), &status) != 0) return {};
  }
  const unsigned needed = reached != path ? S_IWOTH : failure.call == "chdir" ? S_IXOTH : S_IROTH | S_IWOTH;
  if (is_denied && !may(*credentials, status, needed)) return denied_by(reached, status, *credentials);
  return in_file_system(reached, failure);
}

}  // namespace binsmith::explain
