#include "diff/packages/package.h"

#include <algorithm>

#include "archive/deb822.h"
#include "base/text.h"
#include "diff/packages/oci.h"
#include "diff/evidence/proofs.h"

namespace binsmith::diff {
namespace {

using archive::Container;
using archive::Format;
using archive::Member;

// Null unless exactly one member fits.
const Member* only_tarball(const Container& container, std::string_view prefix) {
  const auto fits = [&](const Member& member) {
    return member.name.starts_with(prefix) && contains(member.name, ".tar") && !contains(member.name, "/");
  };
  const auto& members = container.members();
  return std::ranges::count_if(members, fits) == 1 ? &*std::ranges::find_if(members, fits) : nullptr;
}

// Opens the two tarballs of a .deb or .conda. A truncated package may lack one.
void open_parts(const Container& container, const Member* records, const Member* files, Budget& budget,
                Package& package) {
  struct Part {
    const Member* member;
    const char* role;
    const Container*& container;
    std::unique_ptr<Item> item;
  };
  std::array parts = {Part{files, "files", package.files}, Part{records, "records", package.records}};
  parallel_for(parts.size(), [&](size_t index) {
    Part& part = parts.at(index);
    Difference ignored;
    if (part.member == nullptr) return;
    attempt(ignored, [&] {
      part.item =
          std::make_unique<Item>(container.content(*part.member), budget, archive::Surroundings{.is_tarball = true});
      part.container = part.item->unpacked().container();
    });
  });
  for (Part& part : parts) {
    if (part.member != nullptr) package.roles[part.member] = part.role;
    if (part.item) package.opened[part.member] = std::move(part.item);
  }
}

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

std::vector<std::string> listed_build_paths(const Container& listing) {
  for (const Member& member : listing.members()) {
    if (member.index != 0 && !member.name.ends_with(".buildinfo")) continue;
    const std::optional<Blob> text = member.index == 0 ? listing.content(member) : read_member(listing, member.name);
    for (const auto& [name, value] : archive::read_deb822(text ? text->bytes() : "")) {
      if (name == "Build-Path" && could_be_build_path(value)) return {value};
    }
  }
  return {};
}

bool has_conda_index(const Container& container) {
  const std::optional<Blob> text = read_member(container, "info/index.json");
  const std::optional<Json> index = text && text->size() < MiB ? parse_json(text->bytes()) : std::nullopt;
  return index && !(*index)["name"].text.empty() && !(*index)["version"].text.empty() &&
         !(*index)["build"].text.empty();
}

}  // namespace

std::optional<Blob> read_member(const Container& container, std::string_view path) {
  const auto& members = container.members();
  const auto found = std::find_if(members.rbegin(), members.rend(), [&](const Member& member) {
    return member.name.ends_with(base_name(path)) && archive::plain_path(member.name) == path;
  });
  if (found == members.rend() || found->type != archive::MemberType::file || found->is_cut) return std::nullopt;
  try {
    return container.content(*found);
  } catch (const Error&) {
    return std::nullopt;
  }
}

Package recognise_package(const Container& container, Budget& budget) {
  Package package;
  const auto& members = container.members();
  if (members.empty()) return package;
  const auto is_whole_package = [&](Package::Kind kind) {
    package.kind = kind;
    package.files = package.records = &container;
  };

  if (container.format() == Format::listing) {
    is_whole_package(Package::Kind::listing);
    package.roles[&members.front()] = "list";
    package.build_paths = listed_build_paths(container);
  } else if (container.format() == Format::ar && members.front().name == "debian-binary") {
    package.kind = Package::Kind::deb;
    open_parts(container, only_tarball(container, "control."), only_tarball(container, "data."), budget, package);
  } else if (container.format() == Format::zip && members.size() <= 8 && only_tarball(container, "pkg-") != nullptr &&
             (!container.damage().empty() || read_member(container, "metadata.json"))) {
    package.kind = Package::Kind::conda;
    open_parts(container, only_tarball(container, "info-"), only_tarball(container, "pkg-"), budget, package);
  } else if (has_conda_index(container)) {
    is_whole_package(Package::Kind::conda);
  } else if (recognise_image(container, package)) {
    is_whole_package(Package::Kind::image);
  }
  if (package.kind == Package::Kind::conda && package.records != nullptr)
    package.build_paths = conda_build_paths(*package.records);
  return package;
}

}  // namespace binsmith::diff
