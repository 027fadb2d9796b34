// Says in a few words what a changed function is, and what it now does, without decoding it.
#pragma once

#include "diff/kinds/elf/program_pair.h"

namespace binsmith::diff {

// What only one of two functions calls or points at. Either may be no_node.
class ReferenceChanges {
 public:
  ReferenceChanges(const ProgramPair& programs, Both<NodeId> functions);

  // Whether both hold as many addresses, and of the same things.
  bool are_same() const { return are_same_; }

  // A fix mostly brings a new call, a new message or a new test. Other registers or offsets bring none of those.
  uint64_t weight() const;

  // `+48 bytes, now calls memchr, now uses "too long"`
  std::string text() const;

 private:
  const ProgramPair& programs_;
  Both<uint64_t> sizes_{};
  Both<std::vector<const Edge*>> own_;
  bool are_same_ = false;
  bool is_named_ = false;
};

// Describes functions that have no name. Threads may share one.
class Describer {
 public:
  Describer(const ProgramPair& programs, Side side);

  // `uses "bad magic", called by read_header`. Empty if nothing is known.
  std::string describe(NodeId function) const;

 private:
  std::span<const NodeId> users_of(NodeId id) const {
    return std::span(users_).subspan(starts_[id], starts_[id + 1] - starts_[id]);
  }
  std::string own_strings(NodeId function) const;
  std::string named_callers(NodeId function) const;

  const ProgramPair& programs_;
  Side side_;
  std::vector<uint32_t> starts_;
  std::vector<NodeId> users_;
};

}  // namespace binsmith::diff
