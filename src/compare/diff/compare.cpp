// Opens the two inputs, compares them, and draws the verdict.
#include "diff/compare.h"

#include <sys/stat.h>
#include <sys/sysmacros.h>

#include <filesystem>
#include <map>

#include "archive/directory.h"
#include "archive/formats.h"
#include "base/mapped_file.h"
#include "base/paths.h"
#include "base/progress.h"
#include "base/text.h"
#include "diff/conditions/signatures.h"
#include "diff/evidence/proofs.h"
#include "diff/evidence/properties.h"
#include "diff/walk/containers.h"
#include "diff/walk/content.h"
#include "diff/walk/debug_shelf.h"
#include "diff/walk/members.h"

namespace binsmith::diff {
namespace {

using archive::Container;

struct Input {
  bool is_absent = false;
  bool is_file = false;
  std::string device;  // Its kind and numbers, if it is one. A device is not read.
  std::unique_ptr<Item> item;
};

std::optional<struct stat> examine(const std::string& path, const Options& options) {
  struct stat status{};
  if (stat(path.c_str(), &status) == 0) return status;
  if (errno != ENOENT || !options.absent_is_empty) throw_system_error("open", path);
  return std::nullopt;
}

Input open_input(const std::string& path, const std::optional<struct stat>& status, Budget& budget) {
  Input input{.is_absent = !status, .is_file = status && S_ISREG(status->st_mode)};
  const bool is_device = status && (S_ISCHR(status->st_mode) || S_ISBLK(status->st_mode));
  const bool is_directory = status && S_ISDIR(status->st_mode);
  // git passes /dev/null for a file that one side lacks.
  if (is_device && (!S_ISCHR(status->st_mode) || status->st_rdev != makedev(1, 3))) {
    input.device = fmt::format("{} {},{}", name_of(archive::type_of_mode(status->st_mode)), major(status->st_rdev),
                               minor(status->st_rdev));
  }
  if (is_directory && access(path.c_str(), R_OK | X_OK) != 0) throw_system_error("open", path);
  input.item = std::make_unique<Item>(status && !is_device && !is_directory ? read_file(path, budget) : Blob(), budget);
  return input;
}

// Another compression is harmless where readers can tell: by the end of the name or, as tar does, by the content.
bool may_repack(const Both<std::string>& paths, Both<Item*> items) {
  const auto compressions = items.map([](Item* item) { return archive::compression_of(item->bytes()); });
  if (compressions.same()) return false;
  const auto named = paths.map(archive::compression_named_by);
  if (named.a == compressions.a && named.b == compressions.b) return true;
  const auto is_unnamed_tarball = [&](Side side) {
    if (contains(base_name(paths[side]), ".") && !paths[side].ends_with(".tar")) return false;
    const Container* content = items[side]->unpacked().container();
    return content != nullptr && content->format() == archive::tar_format;
  };
  return for_both(is_unnamed_tarball, true).all(std::identity());
}

void compare_inputs(const Scope& scope, const Both<bool>& is_directory, Both<Input>& inputs, Difference& out) {
  const Both<std::string>& paths = scope.job->inputs;
  const Both<Bytes> bytes = inputs.map([](const Input& input) { return input.item->bytes(); });
  if (!inputs.a.device.empty() || !inputs.b.device.empty()) {
    if (inputs.a.device != inputs.b.device) out.add(Cause::file_mode, change_text({inputs.a.device, inputs.b.device}));
    return;
  }
  const auto on_disk = for_both(
      [&](Side side) {
        return is_directory[side]
                   ? archive::open_directory(paths[side], scope.budget(side))
                   : archive::open_with_neighbours(paths[side], inputs[side].item->blob(), scope.budget(side));
      },
      true);

  if (is_directory.a != is_directory.b) {
    const auto absent = archive::empty_container(archive::directory_format, scope.budget(Side::a));
    const auto containers = for_both([&](Side side) -> const Container* {
      if (inputs[side].is_absent) return absent.get();
      return on_disk[side] ? on_disk[side].get() : inputs[side].item->unpacked().container();
    });
    if (containers.a == nullptr || containers.b == nullptr) {
      out.add(Cause::format, is_directory.a ? "directory → file" : "file → directory");
    } else {
      compare_containers(scope, containers, out);
      require_every_byte(scope, inputs.map([](const Input& input) { return input.item->unpacked().container_kind(); }),
                         out);
    }
  } else if (on_disk.a && on_disk.b) {
    compare_containers(scope, {on_disk.a.get(), on_disk.b.get()}, out);
    if (!bytes.same()) require_reason(scope, bytes, out);
  } else {
    const Both<Item*> items{inputs.a.item.get(), inputs.b.item.get()};
    Scope own = scope;
    own.may_repack = may_repack(paths, items);
    compare_items(own, items, out);
    check_own_signature(scope, items, out);
  }
}

// A folder's own time says only when it was last filled, so by default its mode alone counts.
void compare_own_metadata(const Scope& scope, bool are_directories, Difference& out) {
  const ExcludedMetadata excluded = scope.options().excluded_metadata;
  if (excluded != ExcludedMetadata::none && (excluded != ExcludedMetadata::automatic || !are_directories)) return;
  PropertyChanges changes = changes_between(scope.job->inputs.map([](const std::string& path) {
    std::error_code error;
    const std::string target = std::filesystem::canonical(path, error);
    return as_properties(archive::fields_on_disk(error ? path : target));
  }));
  if (excluded == ExcludedMetadata::automatic)
    std::erase_if(changes, [](const PropertyChange& change) { return change.cause != Cause::file_mode; });
  drop_unread_attributes(scope.options(), changes);
  add_changes(scope, changes, "metadata", out);
  out.attribute_to(Producer::folder);
}

void gather(Difference& node, std::vector<const Difference*>& path, const Options& options, Comparison& result) {
  if (node.function) result.functions.push_back({path});
  for (const Alert& alert : node.alerts) result.alerts.push_back({{path}, &alert});
  for (Finding& finding : node.findings) {
    if (finding.role == Role::root && options.ignored.contains(finding.cause)) finding.role = Role::set_aside;
    auto& list = finding.role == Role::root      ? result.findings
                 : finding.role == Role::follows ? result.consequences
                                                 : result.set_aside;
    list.push_back({path, &finding});
  }
  for (Difference& detail : node.details) {
    path.push_back(&detail);
    gather(detail, path, options, result);
    path.pop_back();
  }
}

// Where suspects account for most files, they are the story. Otherwise the real changes are, unless the compiler is
// another in a fair share of them: that changes nearly everything. What is proved of a suspect's cause stands with it.
void put_likeliest_first(std::vector<Located>& findings) {
  std::set<const Difference*> edited;
  std::set<const Difference*> suspected;
  std::map<Cause, std::set<const Difference*>> by_suspect;
  bool has_other_compiler = false;
  for (const Located& located : findings) {
    const Finding& finding = *located.finding;
    if (finding.suspect) by_suspect[*finding.suspect].insert(located.file());
    has_other_compiler |= finding.suspect == Cause::toolchain_version && finding.cause == Cause::code;
    if (finding.is_substantive()) (finding.suspect ? suspected : edited).insert(located.file());
  }
  if (suspected.empty()) return;
  std::erase_if(suspected, [&](const Difference* file) { return edited.contains(file); });

  enum class Tier : uint8_t { incomplete, other_compiler, story, edits, side_story, incidental };
  const auto rank = [&](const Located& located) {
    const Finding& finding = *located.finding;
    const auto files = by_suspect.find(finding.likely_cause());
    if (files == by_suspect.end()) {
      const Tier tier = leaves_incomplete(finding.cause) ? Tier::incomplete
                        : finding.is_substantive()       ? Tier::edits
                                                         : Tier::incidental;
      return std::tuple(tier, size_t{0}, finding.cause, false);
    }
    const bool is_of_code =
        files->first == Cause::toolchain_version && has_other_compiler && 4 * files->second.size() >= edited.size();
    const Tier tier = is_of_code                         ? Tier::other_compiler
                      : suspected.size() > edited.size() ? Tier::story
                                                         : Tier::side_story;
    return std::tuple(tier, ~files->second.size(), files->first, !finding.suspect);
  };
  std::ranges::stable_sort(findings, {}, rank);
}

}  // namespace

void draw_verdict(const Options& options, Comparison& result) {
  // --ignore decides what fails. It cannot make two inputs equivalent.
  const bool is_different = result.root->has_substantive_reason({});
  std::vector<const Difference*> path;
  gather(*result.root, path, options, result);
  const auto cause_of = [](const Located& located) { return located.finding->cause; };
  for (auto* list : {&result.findings, &result.consequences, &result.set_aside})
    std::ranges::stable_sort(*list, {}, cause_of);
  put_likeliest_first(result.findings);
  std::ranges::stable_sort(result.alerts, {}, [](const LocatedAlert& located) {
    return std::pair(!located.alert->is_grave, located.alert->topic);
  });

  if (result.root->empty()) return;
  result.is_complete = std::ranges::none_of(result.findings, leaves_incomplete, cause_of);
  result.is_known_to_differ |=
      !std::ranges::all_of(result.findings, [](Cause cause) { return cause == Cause::not_compared; }, cause_of);
  result.verdict = is_different ? Verdict::different : Verdict::equivalent;
}

const Difference* Located::file() const {
  const auto file = std::find_if(path.rbegin(), path.rend(),
                                 [](const Difference* node) { return node->kind != Difference::Kind::part; });
  return file == path.rend() ? nullptr : *file;
}

std::string_view name_of(Verdict verdict) {
  return verdict == Verdict::identical ? "identical" : verdict == Verdict::equivalent ? "equivalent" : "different";
}

Comparison not_compared(const Both<std::string>& names, std::string reason, std::string_view fix) {
  Comparison result{std::make_unique<Difference>(names)};
  result.root->add(Cause::not_compared, std::move(reason), fix);
  draw_verdict({}, result);
  return result;
}

Comparison unpaired(const Both<std::string>& names, Side present) {
  Comparison result{std::make_unique<Difference>(names)};
  result.root->add(present == Side::a ? Cause::member_removed : Cause::member_added,
                   fmt::format("only in {}", label(present)), "build the package that is missing");
  draw_verdict({}, result);
  return result;
}

Comparison compare(const Both<std::string>& paths, const Options& options, bool shows_progress) {
  Job job(options, paths);
  std::optional<Progress> progress;
  if (shows_progress) {
    progress.emplace([&] {
      return fmt::format("comparing: {} unpacked, {} of {}",
                         byte_size(job.budgets.a.unpacked() + job.budgets.b.unpacked()), with_commas(job.members_done),
                         counted(job.members_found, "member"));
    });
  }

  const auto statuses = paths.map([&](const std::string& path) { return examine(path, options); });
  if (!statuses.a && !statuses.b) throw Error("neither {} nor {} exists", paths.a, paths.b);
  Both<Input> inputs{open_input(paths.a, statuses.a, job.budgets.a), open_input(paths.b, statuses.b, job.budgets.b)};
  const Both<bool> is_directory = statuses.map([](const auto& status) { return status && S_ISDIR(status->st_mode); });

  Comparison result{std::make_unique<Difference>(paths)};
  if (is_same_path(paths.a, paths.b)) return result;
  const DebugShelf shelf(job);
  const Scope scope{.job = &job, .debug_shelf = &shelf};
  attempt(*result.root, [&] {
    if ((inputs.a.is_file && inputs.b.is_file) || (is_directory.a && is_directory.b))
      compare_own_metadata(scope, is_directory.a, *result.root);
    compare_inputs(scope, is_directory, inputs, *result.root);
  });
  result.is_known_to_differ = !is_directory.a && inputs.a.item->bytes() != inputs.b.item->bytes();
  draw_verdict(options, result);
  return result;
}

}  // namespace binsmith::diff
