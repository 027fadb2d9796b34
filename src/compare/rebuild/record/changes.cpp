#include "rebuild/record/changes.h"

#include <fcntl.h>
#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <filesystem>
#include <unordered_map>

#include "base/descriptor.h"
#include "base/paths.h"
#include "base/text.h"
#include "trace/calls/targets.h"
#include "trace/notation.h"

namespace binsmith::rebuild {
namespace {

using Kind = NamedChange::Kind;
using trace::argument;
using trace::has_flag;

struct Rule {
  std::string_view calls;
  Kind kind;
  std::string_view shape;  // A letter for each argument: p is a path, d the folder that it starts in.
  bool follows_links = false;
};

constexpr auto rules = std::to_array<Rule>({
    {"open creat", Kind::open, "p", true},
    {"openat openat2", Kind::open, "dp", true},
    {"unlink rmdir", Kind::remove, "p"},
    {"unlinkat", Kind::remove, "dp"},
    {"rename", Kind::rename, "pp"},
    {"renameat renameat2", Kind::rename, "dpdp"},
    {"mkdir mknod", Kind::make, "p"},
    {"mkdirat mknodat", Kind::make, "dp"},
    {"symlink", Kind::make, "-p"},
    {"symlinkat", Kind::make, "-dp"},
    {"link", Kind::link, "pp"},
    {"linkat", Kind::link, "dpdp"},
    {"chmod", Kind::mode, "p", true},
    {"fchmodat fchmodat2", Kind::mode, "dp", true},
    {"fchmod", Kind::mode, "d", true},
    {"truncate chown utime utimes setxattr removexattr", Kind::other, "p", true},
    {"lchown lsetxattr lremovexattr", Kind::other, "p"},
    {"utimensat futimesat fchownat", Kind::other, "dp", true},
    {"fchown fsetxattr fremovexattr", Kind::other, "d", true},
});

const Rule* rule_for(std::string_view call) {
  static const auto by_name = [] {
    std::unordered_map<std::string_view, const Rule*> table;
    for (const Rule& rule : rules) {
      for (const std::string_view name : split(rule.calls, " ")) table.emplace(name, &rule);
    }
    return table;
  }();
  const auto found = by_name.find(call);
  return found != by_name.end() ? found->second : nullptr;
}

std::string path_from(trace::Tid thread, std::string_view folder, const std::string& name) {
  if (!name.starts_with('/')) {
    const std::optional<int64_t> descriptor = trace::number_in(folder);
    const std::string start =
        descriptor ? fmt::format("/proc/{}/fd/{}", thread, *descriptor) : fmt::format("/proc/{}/cwd", thread);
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

std::string path_of(const std::string& path, int flags) {
  const Descriptor file(open(path.c_str(), O_PATH | O_CLOEXEC | flags));
  return file ? trace::target_of(getpid(), file.get()) : "";
}

}  // namespace

std::optional<NamedChange> named_change(const trace::Event& event) {
  const Rule* rule = rule_for(event.name);
  if (rule == nullptr) return {};
  const std::string_view flags = argument(event.arguments, rule->shape.size());
  NamedChange change{.kind = rule->kind, .follows_links = rule->follows_links};
  if (rule->kind == Kind::open) {
    change.truncates = event.name == "creat" || has_flag(flags, "O_TRUNC");
    if (!change.truncates && has_flag(flags, "O_RDONLY") && !has_flag(flags, "O_CREAT")) return {};
  } else if (rule->shape == "dp" && has_flag(flags.empty() ? "" : event.arguments, "AT_SYMLINK_NOFOLLOW")) {
    change.follows_links = false;
  }
  for (size_t at = 0; at < rule->shape.size(); ++at) {
    if (rule->shape[at] != 'p') continue;
    const std::string_view folder = at > 0 && rule->shape[at - 1] == 'd' ? argument(event.arguments, at - 1) : "";
    const std::optional<trace::Quoted> name = trace::string_in(argument(event.arguments, at));
    change.paths.push_back(path_from(event.thread, folder, name ? name->bytes : ""));
  }
  if (change.paths.empty()) change.paths.push_back(path_from(event.thread, argument(event.arguments, 0), ""));
  return change;
}

void select_named_changes(trace::Selection& selection) {
  constexpr uint64_t changing = O_WRONLY | O_RDWR | O_CREAT | O_TRUNC;
  if (!selection.calls.contains("openat")) {
    selection.conditions.push_back({"open", 1, trace::Condition::Test::has_any_bit, changing});
    selection.conditions.push_back({"openat", 2, trace::Condition::Test::has_any_bit, changing});
  }
  for (const Rule& rule : rules) {
    for (const std::string_view name : split(rule.calls, " ")) selection.calls.names.emplace(name);
  }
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
