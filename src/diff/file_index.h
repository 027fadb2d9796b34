#pragma once

#include <unordered_map>

#include "archive/container.h"

namespace binsmith::diff {

// A container's members by their plain path. Of several with one path, the last is the one that gets installed.
class FileIndex {
 public:
  explicit FileIndex(const archive::Container& container) : container_(container) {
    members_.reserve(container.members().size());
    for (const archive::Member& member : container.members()) {
      if (member.type != archive::MemberType::missing) members_[archive::plain_path(member.name)] = &member;
    }
  }

  const archive::Container& container() const { return container_; }

  // Null if there is none.
  const archive::Member* find(const std::string& path) const {
    const auto found = members_.find(path);
    return found == members_.end() ? nullptr : found->second;
  }

 private:
  const archive::Container& container_;
  std::unordered_map<std::string, const archive::Member*> members_;
};

}  // namespace binsmith::diff
