// An archive records whoever packed it as the owner of every file, and that says nothing about the files. But an owner
// can also be chosen: a key that belongs to the service which reads it. One header cannot tell the two apart, so the
// whole archive is asked. A change is the packer's if one owner turns into one other throughout, and the rest stay.
#pragma once

#include <mutex>

#include "diff/conditions/installers.h"
#include "diff/walk/pairing.h"

namespace binsmith::diff {

// Threads share one.
class Owners {
 public:
  Owners(Both<const archive::Container*> containers, const std::vector<MemberPair>& pairs, Installer installer)
      : containers_(containers), pairs_(pairs), installer_(installer) {}

  // Whether the changes of owner say only who packed each side. The first call reads every member's fields.
  bool follow_the_packer() const {
    std::call_once(is_judged_, [this] { follow_the_packer_ = judge(); });
    return follow_the_packer_;
  }

 private:
  bool judge() const;

  Both<const archive::Container*> containers_;
  const std::vector<MemberPair>& pairs_;
  Installer installer_;
  mutable std::once_flag is_judged_;
  mutable bool follow_the_packer_ = false;
};

}  // namespace binsmith::diff
