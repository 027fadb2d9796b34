// What a container is as a package: which members play which part, and where its files and its records lie.
#pragma once

#include <map>
#include <unordered_map>
#include <unordered_set>

#include "diff/packages/kind.h"
#include "diff/walk/item.h"

namespace binsmith::diff {

// A blob of an OCI or Docker image, known by what refers to it.
struct ImageBlob {
  std::string role;  // "manifest", "config", "layer 2"
  const archive::Member* member = nullptr;
};

// A layer, and the hash that its image's config gives for it as a plain tarball.
struct ImageLayer {
  const archive::Member* member = nullptr;
  std::string diff_id;
};

struct Package {
  const PackageKind* kind = &no_package;

  // Members that pair by the part they play, as their names hold versions or hashes.
  std::unordered_map<const archive::Member*, std::string> roles;

  // Members that had to be opened already.
  std::unordered_map<const archive::Member*, std::unique_ptr<Item>> opened;

  // Each is null if it could not be opened. They may be the same container, and the package's own.
  const archive::Container* files = nullptr;
  const archive::Container* records = nullptr;

  std::vector<std::string> build_paths;                 // The longest first.
  std::map<std::string, ImageBlob, std::less<>> blobs;  // By the 64 hex digits that name them.
  std::map<std::string, ImageLayer> layers;             // By role.

  // Blobs that are what the image ships, and not its records: layers, and the config of what is no container image.
  std::unordered_set<const archive::Member*> payloads;

  bool is(const PackageKind& wanted) const { return kind == &wanted; }
};

// Never throws for bad input: the comparison of the members will meet the same trouble, and report it.
Package recognise_package(const archive::Container& container, Budget& budget);

// The tarball at the top of the container whose name starts so. Null unless there is exactly one.
const archive::Member* only_tarball(const archive::Container& container, std::string_view prefix);

// Opens the two tarballs of a .deb or .conda. A truncated package may lack one.
void open_parts(const archive::Container& container, const archive::Member* records, const archive::Member* files,
                Budget& budget, Package& package);

// The last member at this plain path, if it is a file that can be read.
std::optional<Blob> read_member(const archive::Container& container, std::string_view path);

}  // namespace binsmith::diff
