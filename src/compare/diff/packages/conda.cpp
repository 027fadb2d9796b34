// conda's packages: a .conda, which is a zip of two tarballs, or one tree with an info/ folder, packed or not.
#include "archive/formats.h"
#include "base/json.h"
#include "base/text.h"
#include "diff/evidence/proofs.h"
#include "diff/packages/package.h"

namespace binsmith::diff {
namespace {

using archive::Container;
using archive::Member;

// conda builds into a padded prefix, records it, and replaces it when installing. The folder above it holds the
// sources too.
std::vector<std::string> conda_build_paths(const Container& records) {
  const std::optional<Blob> paths = read_member(records, "info/paths.json");
  constexpr std::string_view key = "\"prefix_placeholder\"";
  if (!paths || !contains(paths->bytes(), key)) return {};
  const Bytes after_key = paths->bytes().substr(paths->bytes().find(key) + key.size());
  const std::string_view prefix = cut(cut(after_key, '"').second, '"').first;
  if (!could_be_build_path(prefix) || !contains(base_name(prefix), "_placehold")) return {};
  const std::string_view root = folder_of(prefix).substr(0, folder_of(prefix).size() - 1);
  if (!could_be_build_path(root)) return {std::string(prefix)};
  return {std::string(prefix), std::string(root)};
}

bool has_conda_index(const Container& container) {
  const std::optional<Blob> text = read_member(container, "info/index.json");
  const std::optional<Json> index = text && text->size() < MiB ? parse_json(text->bytes()) : std::nullopt;
  return index && !(*index)["name"].text.empty() && !(*index)["version"].text.empty() &&
         !(*index)["build"].text.empty();
}

bool recognise_conda(const Container& container, Budget& budget, Package& package) {
  if (container.format() == archive::zip_format && container.members().size() <= 8 &&
      only_tarball(container, "pkg-") != nullptr &&
      (!container.damage().empty() || read_member(container, "metadata.json"))) {
    open_parts(container, only_tarball(container, "info-"), only_tarball(container, "pkg-"), budget, package);
  } else if (has_conda_index(container)) {
    package.files = package.records = &container;
  } else {
    return false;
  }
  if (package.records != nullptr) package.build_paths = conda_build_paths(*package.records);
  return true;
}

Record conda_record(const Package& /*package*/, const Member& /*member*/, std::string_view path) {
  if (path == "info/index.json") return Record::conda_index;
  if (path == "info/paths.json") return Record::conda_paths;
  if (path == "info/files") return Record::conda_files;
  const std::string_view entry = path.starts_with("info/") ? cut(path.substr(5), '/').first : "";
  const bool is_origin = is_among(entry, {"recipe", "recipe.tar", "recipe_log.json", "recipe_log.txt", "test", "tests",
                                          "about.json", "hash_input.json", "git", "used_build_tool.json"});
  return is_origin ? Record::origin : Record::none;
}

Obstacles conda_obstacles(const Container& /*container*/, const Package& package) {
  Obstacles obstacles;
  std::set<std::string_view> builds;
  for (const auto& [member, part] : package.opened) {
    const auto [stem, build] = cut(member->name, '-');
    builds.insert(build);
    if (!build.ends_with(".tar.zst") || archive::compression_of(part->bytes()) != "zstd")
      obstacles.insert(fmt::format("its {} is no .tar.zst", stem));
  }
  if (builds.size() > 1) obstacles.insert("its two tarballs are named differently");
  return obstacles;
}

}  // namespace

const PackageKind conda_package{.recognise = recognise_conda,
                                .record_of = conda_record,
                                .renamed_part = Cause::package_metadata,
                                .installer = Installer::conda,
                                .installer_name = "conda",
                                .obstacles = conda_obstacles,
                                .obstacle_fix = "pack both with conda's own tools"};

}  // namespace binsmith::diff
