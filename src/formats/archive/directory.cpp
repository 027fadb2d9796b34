#include "archive/directory.h"

#include <sys/stat.h>
#include <sys/sysmacros.h>
#include <sys/xattr.h>

#include <algorithm>
#include <filesystem>
#include <map>
#include <mutex>
#include <set>

#include "archive/ar.h"
#include "archive/deb822.h"
#include "archive/formats.h"
#include "base/error.h"
#include "base/mapped_file.h"
#include "base/paths.h"
#include "base/text.h"

namespace binsmith::archive {
namespace {

namespace fs = std::filesystem;

MemberType type_on_disk(const fs::directory_entry& entry) {
  // These answer from the directory's listing, without a system call.
  std::error_code ignored;
  if (entry.is_symlink(ignored)) return MemberType::symbolic_link;
  if (entry.is_regular_file(ignored)) return MemberType::file;
  if (entry.is_directory(ignored)) return MemberType::directory;
  struct stat status{};
  return lstat(entry.path().c_str(), &status) == 0 ? type_of_mode(status.st_mode) : MemberType::file;
}

struct stat examine(const std::string& path) {
  struct stat status{};
  if (lstat(path.c_str(), &status) != 0) throw_system_error("examine", path);
  return status;
}

// Both calls give the size that they need when they are given no room.
template <typename Call>
std::string read_sized(Call call) {
  std::string bytes(static_cast<size_t>(std::max<ssize_t>(call(nullptr, 0), 0)), '\0');
  if (!bytes.empty()) bytes.resize(static_cast<size_t>(std::max<ssize_t>(call(bytes.data(), bytes.size()), 0)));
  return bytes;
}

Fields fields_of_file(const std::string& path, const struct stat& status) {
  Fields fields;
  fields.add_mode(status.st_mode);
  const std::string fraction = status.st_mtim.tv_nsec == 0 ? "" : fmt::format(".{:09}", status.st_mtim.tv_nsec);
  fields.add(FieldKind::time, "mtime", utc_time(status.st_mtim.tv_sec) + fraction);
  fields.add(owner_kind(status.st_mode), "uid", status.st_uid);
  fields.add(owner_kind(status.st_mode), "gid", status.st_gid);
  if (S_ISCHR(status.st_mode) || S_ISBLK(status.st_mode)) {
    fields.add(FieldKind::access, "device", fmt::format("{},{}", major(status.st_rdev), minor(status.st_rdev)));
  }
  const std::string names = read_sized([&](char* to, size_t room) { return llistxattr(path.c_str(), to, room); });
  for (const std::string_view name : split(names, Bytes("\0", 1))) {
    const std::string key(name);
    fields.add_bytes(FieldKind::access, "xattr " + key,
                     read_sized([&](char* to, size_t room) { return lgetxattr(path.c_str(), key.c_str(), to, room); }));
  }
  return fields;
}

class Directory final : public Container {
 public:
  Directory(const std::string& path, Budget& budget) : Container(directory_format, {}, budget), root_(path + '/') {
    add_folder("");
  }

  Fields fields_of(const Member& member) const override {
    const std::string path = path_of(member.name);
    const struct stat status = examine(path);
    Fields fields = fields_of_file(path, status);
    if (member.type != MemberType::file || status.st_nlink < 2) return fields;
    std::call_once(has_first_names_, [this] { find_first_names(); });
    const auto first = first_names_.find({status.st_dev, status.st_ino});
    if (first != first_names_.end() && first->second != member.name)
      fields.add(FieldKind::access, "hard link to", first->second);
    return fields;
  }

  Blob content(const Member& member) const override {
    if (member.type == MemberType::file) return read_file(path_of(member.name), budget_);
    if (member.type != MemberType::symbolic_link) return {};
    std::error_code error;
    Blob target(fs::read_symlink(path_of(member.name), error).string());
    if (error) throw Error("cannot read the link: {}", error.message());
    return target;
  }

 private:
  std::string path_of(std::string_view name) const { return root_ + std::string(name); }

  void add_folder(const std::string& prefix) {
    std::vector<std::pair<std::string, MemberType>> entries;
    std::error_code error;
    for (fs::directory_iterator entry(root_ + prefix, error); !error && entry != fs::directory_iterator();
         entry.increment(error)) {
      entries.emplace_back(prefix + entry->path().filename().string(), type_on_disk(*entry));
    }
    if (error) note_damage(fmt::format("cannot list {}{}: {}", root_, prefix, error.message()));
    std::ranges::sort(entries);
    for (const auto& [name, type] : entries) {
      add({.name = keep(name), .type = type});
      if (type == MemberType::directory) add_folder(name + '/');
    }
  }

  // Only links within the folder count. One from outside, as from a package cache, is no part of it.
  void find_first_names() const {
    for (const Member& member : members_) {
      struct stat status{};
      if (member.type == MemberType::file && lstat(path_of(member.name).c_str(), &status) == 0 && status.st_nlink > 1)
        first_names_.try_emplace({status.st_dev, status.st_ino}, member.name);
    }
  }

  std::string root_;
  mutable std::once_flag has_first_names_;
  mutable std::map<std::pair<dev_t, ino_t>, std::string_view> first_names_;
};

// Its first member is the list itself.
class Listing final : public Container {
 public:
  Listing(const std::string& path, const Blob& bytes, const std::vector<ListedFile>& files, Budget& budget)
      : Container(listing_format, bytes, budget), folder_(folder_of(path)) {
    add({.name = keep(base_name(path)), .stored = bytes.bytes()});
    std::set<std::string> names;
    for (const ListedFile& file : files) names.insert(file.name);
    for (const std::string& name : names) {
      add({.name = keep(name), .type = file_within(folder_, name) ? MemberType::file : MemberType::missing});
    }
  }

  Fields fields_of(const Member& /*member*/) const override { return {}; }

  Blob content(const Member& member) const override {
    if (member.index == 0) return bytes_;
    const std::optional<std::string> path = file_within(folder_, member.name);
    if (!path) throw Error("it is not in the folder of the file that lists it");
    return read_file(*path, budget_);
  }

 private:
  std::string folder_;
};

}  // namespace

std::unique_ptr<Container> open_directory(const std::string& path, Budget& budget) {
  return std::make_unique<Directory>(path, budget);
}

std::unique_ptr<Container> open_with_neighbours(const std::string& path, const Blob& bytes, Budget& budget) {
  if (bytes.bytes().starts_with("!<thin>\n")) return std::make_unique<Ar>(bytes, budget, std::string(folder_of(path)));
  if (!is_debian_listing(bytes.bytes())) return nullptr;
  return std::make_unique<Listing>(path, bytes, listed_files(read_deb822(bytes.bytes())), budget);
}

Fields fields_on_disk(const std::string& path) { return fields_of_file(path, examine(path)); }

std::optional<std::string> file_within(const std::string& folder, std::string_view name) {
  const fs::path root = folder.empty() ? "." : folder;
  std::string file = root / name;
  std::error_code error;
  if (contains(name, Bytes("\0", 1)) || !exists_within(file, root) || !fs::is_regular_file(file, error))
    return std::nullopt;
  return file;
}

}  // namespace binsmith::archive
