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
  const std::unordered_map<uint64_t, std::vector<Member*>>& groups() const { return groups_; }

  // Call once all are added.
  void finish(const Container& container);

  void add_fields(const Member& member, Fields& fields) const;

 private:
  std::unordered_map<uint64_t, std::vector<Member*>> groups_;
  std::unordered_map<uint32_t, Fields> fields_;  // By member index.
};

}  // namespace binsmith::archive
