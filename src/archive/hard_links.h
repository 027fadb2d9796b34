#pragma once

#include <unordered_map>
#include <vector>

#include "archive/container.h"

namespace binsmith::archive {

// Which members are names of one file. An archive gives the content to whichever name it met first or last, which is
// chance. So every name gets the content, and each but the least says that it is linked to the least.
class HardLinks {
 public:
  // `file` is any number that the names of one file share.
  void add(uint64_t file, Member& member) { groups_[file].push_back(&member); }

  void finish() {
    for (const auto& [file, names] : groups_) {
      if (names.size() < 2) continue;
      std::string least = plain_path(names.front()->name);
      for (const Member* member : names) least = std::min(least, plain_path(member->name));
      for (Member* member : names) {
        member->has_context = true;
        if (plain_path(member->name) != least) least_name_.emplace(member->index, least);
      }
    }
  }

  const std::unordered_map<uint64_t, std::vector<Member*>>& groups() const { return groups_; }

  void add_field(const Member& member, Fields& fields) const {
    const auto found = least_name_.find(member.index);
    if (found != least_name_.end()) fields.add(FieldKind::access, "hard link to", found->second);
  }

 private:
  std::unordered_map<uint64_t, std::vector<Member*>> groups_;
  std::unordered_map<uint32_t, std::string> least_name_;
};

}  // namespace binsmith::archive
