#pragma once

#include <functional>
#include <string>

#include "diff/evidence/sequence.h"
#include "diff/scope.h"

namespace binsmith::diff {

// Writes edits as the hunks of a unified diff.
struct UnifiedDiff {
  std::span<const Edit> edits;
  size_t lines_in_a = 0;
  std::function<void(std::string& out, Side side, size_t line)> append_line;  // With its newline.
  size_t lines_before = 0;                                                    // Equal ones that were never split.
  size_t context = 3;
  size_t most_lines = 0;  // Zero for no limit.

  std::string render() const;
};

// Two texts as lines, with the edits between them. An equal start and end are left out, but for some context.
class LineDiff {
 public:
  // Aligning costs about 100 bytes for each pair of lines, so it stops this far after the first difference.
  static constexpr size_t most_lines = 4'000'000;

  LineDiff(const Scope& scope, Both<Bytes> texts);

  bool is_partial() const { return is_partial_; }

  const std::vector<Edit>& edits() const { return edits_; }
  std::string_view line(Side side, size_t index) const { return lines_[side][index]; }
  size_t line_number(size_t index) const { return lines_before_ + index + 1; }
  const Both<std::vector<std::string_view>>& lines() const { return lines_; }

  // Empty unless the options ask for detail.
  std::string unified() const;

 private:
  const Options& options_;
  Both<std::vector<std::string_view>> lines_;
  size_t lines_before_ = 0;
  bool is_partial_ = false;
  std::vector<Edit> edits_;
};

// Empty unless the options ask for detail.
std::string unified_diff(const Scope& scope, Both<Bytes> texts);

}  // namespace binsmith::diff
