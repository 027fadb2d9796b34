#pragma once

#include <filesystem>
#include <map>
#include <mutex>
#include <unordered_map>

#include "archive/container.h"
#include "base/digest.h"
#include "base/text.h"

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

  // What a symbolic link leads to, and any other member itself. Null if that is not in the container.
  const archive::Member* follow_links(const archive::Member* member) const {
    for (int hops = 0; member != nullptr && member->type == archive::MemberType::symbolic_link; ++hops) {
      if (hops == 40) return nullptr;
      const std::filesystem::path folder = folder_of(member->name);
      member = find(archive::plain_path((folder / container_.content(*member).bytes()).lexically_normal().native()));
    }
    return member;
  }

  // A member's size and digest, computed once however many links lead to it. Threads may call it at once.
  std::pair<uint64_t, std::string> measure(const archive::Member& member, const std::string& algorithm) const {
    std::unique_lock all(mutex_);
    Measure& known = measures_[{&member, algorithm}];
    all.unlock();
    const std::scoped_lock own(known.mutex);
    if (!known.result) {
      const Blob content = container_.content(member);
      known.result = {content.size(), hex_digest(algorithm, content.bytes()).value_or("")};
    }
    return *known.result;
  }

 private:
  struct Measure {
    std::mutex mutex;
    std::optional<std::pair<uint64_t, std::string>> result;
  };

  mutable std::mutex mutex_;
  mutable std::map<std::pair<const archive::Member*, std::string>, Measure> measures_;
  const archive::Container& container_;
  std::unordered_map<std::string, const archive::Member*> members_;
};

}  // namespace binsmith::diff
