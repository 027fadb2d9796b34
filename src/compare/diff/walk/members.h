#pragma once

#include <unordered_map>

#include "diff/conditions/owners.h"
#include "diff/evidence/properties.h"
#include "diff/packages/records.h"
#include "diff/walk/pairing.h"

namespace binsmith::diff {

// For files on disk, whose extended attributes the user may leave out.
void drop_unread_attributes(const Options& options, PropertyChanges& changes);

// Compares pairs of members of two containers. Threads share one.
class MemberComparer {
 public:
  MemberComparer(const Scope& scope, Both<const archive::Container*> containers, const Both<Package>& packages,
                 const std::vector<MemberPair>& pairs, Installer installer);

  // Null if they are equal. Never throws for bad input. Fills in the rest of the pair.
  std::unique_ptr<Difference> compare(MemberPair& pair) const;

 private:
  using Members = Both<const archive::Member*>;

  bool is_plainly_equal(Members members) const;
  bool speaks_of_others(const archive::Member& member) const;  // So it may be stale though it is unchanged.
  bool is_ordinary(Members members) const;
  bool is_excluded(Members members) const;
  bool lies_in_other_tarball(Side side, const archive::Member& member) const;
  void compare_unpaired(Members members, Difference& out) const;
  void compare_paired(MemberPair& pair, Difference& out) const;
  void compare_names(const MemberPair& pair, PropertyChanges& changes) const;
  bool escalate_owners(PropertyChanges& changes) const;
  bool compare_contents(const MemberPair& pair, Difference& out) const;

  Scope scope_;
  Both<const archive::Container*> containers_;
  const Both<Package>& packages_;
  Installer installer_;
  Records records_;
  Owners owners_;
  // Hard links whose content an earlier pair compares, and whether it differs.
  std::unordered_map<const archive::Member*, bool> repeats_;
  const archive::Format& format_;
  bool is_like_for_like_;  // Both are whole and of one format, so a field that one lacks is a change.
};

}  // namespace binsmith::diff
