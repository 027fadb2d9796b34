#include "diff/conditions/installers.h"

#include "base/text.h"

namespace binsmith::diff {
namespace {

using archive::Container;
using archive::Format;
using archive::Liberty;
using Obstacles = std::set<std::string>;

// Null if it is not compressed, or could not be opened, which is reported with the part itself.
const archive::Stream* stream_of(Item& part) {
  const archive::Stream* stream = nullptr;
  Difference reported_with_the_part;
  attempt(reported_with_the_part, [&] { stream = part.stream(); });
  return stream;
}

// As deb(5) has it. dpkg chooses the decoder by the name's end, and all but gzip's stop after one frame.
void add_deb_part_obstacles(std::string_view name, Item& part, Obstacles& obstacles) {
  const std::string_view stem = cut(name, '.').first;
  const std::string_view suffix = name.substr(stem.size());
  const bool is_known = suffix == ".tar" || suffix == ".tar.gz" || suffix == ".tar.xz" || suffix == ".tar.zst" ||
                        (stem == "data" && (suffix == ".tar.bz2" || suffix == ".tar.lzma"));
  const archive::Stream* stream = stream_of(part);
  if (!is_known) obstacles.insert(fmt::format("it has no decoder for {}", name));
  if (archive::compression_of(part.bytes()) != archive::compression_named_by(name))
    obstacles.insert(fmt::format("its {} is not compressed as its name says", stem));
  if (stream != nullptr && stream->format != "gzip" && stream->frames.size() > 1)
    obstacles.insert(fmt::format("its {} is compressed as several frames", stem));
}

Obstacles deb_obstacles(const Container& container, const Package& package) {
  Obstacles obstacles;
  if (container.takes(Liberty::ar_tables)) obstacles.insert("it has ar's table of names or symbols");
  if (container.takes(Liberty::bsd_names)) obstacles.insert("its parts are named as BSD's ar does it");
  for (const auto& [member, part] : package.opened) add_deb_part_obstacles(member->name, *part, obstacles);
  if (package.files == nullptr) return obstacles;
  if (package.files->takes(Liberty::pax_headers)) obstacles.insert("its data has pax headers");
  if (package.files->takes(Liberty::sparse_files)) obstacles.insert("its data has sparse files");
  return obstacles;
}

Obstacles conda_obstacles(const Package& package) {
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

bool is_npm_package(const Container& container) {
  return container.format() == Format::tar &&
         std::ranges::any_of(container.members(), [](const archive::Member& member) {
           return member.name == "package/package.json" || member.name == "./package/package.json";
         });
}

}  // namespace

Installer installer_of(const Scope& scope, const Container& container, const Package& own) {
  if (scope.is_layer) return Installer::image_runtime;
  const Package& package = scope.is_package_part ? scope.package->a : own;
  if (package.kind == Package::Kind::conda && container.format() != Format::directory) return Installer::conda;
  if (package.kind == Package::Kind::deb && package.files == &container) return Installer::dpkg;
  return is_npm_package(container) ? Installer::npm : Installer::any;
}

void compare_obstacles(Both<const Container*> containers, const Both<Package>& packages, Difference& out) {
  const bool is_deb = packages.a.kind == Package::Kind::deb;
  if (!is_deb && packages.a.kind != Package::Kind::conda) return;
  const Both<Obstacles> obstacles = for_both([&](Side side) {
    return is_deb ? deb_obstacles(*containers[side], packages[side]) : conda_obstacles(packages[side]);
  });
  for (const Side side : sides) {
    for (const std::string& obstacle : obstacles[side]) {
      if (obstacles[other(side)].contains(obstacle)) continue;
      out.add(Cause::format, fmt::format("{} cannot install {}: {}", is_deb ? "dpkg" : "conda", label(side), obstacle),
              is_deb ? "pack both with dpkg-deb --build" : "pack both with conda's own tools");
    }
  }
}

}  // namespace binsmith::diff
