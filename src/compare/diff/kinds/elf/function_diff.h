#pragma once

#include "diff/evidence/sequence.h"
#include "diff/kinds/elf/line_numbers.h"

namespace binsmith::diff {

// How two functions differ, instruction by instruction. Either may be no_node.
class FunctionDiff {
 public:
  FunctionDiff(const Scope& scope, const ProgramPair& programs, Both<NodeId> functions);

  // Whether two paired functions differ only in the line numbers that they pass on.
  bool is_only_line_numbers();

  // Whether the two line up instruction by instruction, and one of them branches on another condition.
  bool has_other_condition() const;

  // "meter.c:33", where they differ most. Empty if it is not known.
  std::string source_line();

  // Hunks of line numbers alone are left out, unless they are all that differs.
  std::string unified();

 private:
  bool are_line_numbers(Both<size_t> lines);
  void align();
  std::vector<Edit> edits_to_show(size_t context) const;
  std::string source_of(Side side, size_t line) const;

  const Scope& scope_;
  const ProgramPair& programs_;
  Both<FunctionListing> listings_;
  Both<LineNumbers> line_numbers_;
  bool may_have_line_numbers_;
  bool is_aligned_ = false;
  std::vector<Edit> edits_;
  std::vector<Edit> real_edits_;  // Without line numbers, unless there is nothing else.
};

}  // namespace binsmith::diff
