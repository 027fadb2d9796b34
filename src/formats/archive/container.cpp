#include "archive/container.h"

#include <sys/stat.h>

#include <array>

#include "base/mapped_file.h"
#include "base/text.h"

namespace binsmith::archive {

Member& Container::add(Member member) {
  budget_.add_members(1);
  note_skimmed(member.stored.size() + 512);
  if (members_.size() % 1024 == 1023) budget_.check_time();
  // Names are walked many times. In a large archive, each walk would bring all of it back into memory.
  if (bytes_.size() > 64 * MiB) member.name = keep(member.name);
  member.index = static_cast<uint32_t>(members_.size());
  return members_.emplace_back(member);
}

std::string_view Container::keep(std::string_view name) {
  auto* copy = static_cast<char*>(kept_.allocate(name.size() + 1, 1));
  return {copy, name.copy(copy, name.size())};
}

void Container::note_damage(std::string_view message) {
  if (damage_.empty()) damage_ = message;
}

std::string_view name_of(MemberType type) {
  constexpr std::array names = {"file",         "directory",  "symbolic link", "hard link",   "character device",
                                "block device", "named pipe", "socket",        "missing file"};
  return names.at(static_cast<size_t>(type));
}

MemberType type_of_mode(uint64_t mode) {
  switch (mode & S_IFMT) {
    case S_IFDIR: return MemberType::directory;
    case S_IFLNK: return MemberType::symbolic_link;
    case S_IFCHR: return MemberType::character_device;
    case S_IFBLK: return MemberType::block_device;
    case S_IFIFO: return MemberType::fifo;
    case S_IFSOCK: return MemberType::socket;
    default: return MemberType::file;
  }
}

std::string plain_path(std::string_view name) {
  std::string path = name.starts_with('/') ? "/" : "";
  path.reserve(name.size());
  while (!name.empty()) {
    const auto [part, rest] = cut(name, '/');
    name = rest;
    if (part.empty() || part == ".") continue;
    if (!path.empty() && path.back() != '/') path += '/';
    path += part;
  }
  return path.empty() ? "." : path;
}

std::unique_ptr<Container> empty_container(const Format& format, Budget& budget) {
  struct Empty final : Container {
    Empty(const Format& format, Budget& budget) : Container(format, {}, budget) {}
    Fields fields_of(const Member& /*member*/) const override { return {}; }
  };
  return std::make_unique<Empty>(format, budget);
}

}  // namespace binsmith::archive
