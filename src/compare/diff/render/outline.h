// What the reports for people share: the headline, and the findings grouped by cause across files.
#pragma once

#include <span>

#include "diff/compare.h"

namespace binsmith::diff {

// Findings in different places that say the same.
struct Example {
  std::string_view summary;
  std::vector<const Located*> places;
};

// An example as one item of a list. The last may only count what is left out.
struct Sample {
  std::string place;
  std::string others;  // " and 3 more"
  std::string summary;
};

struct Group {
  Cause cause = Cause::unexplained;  // With a suspect, the first of `causes`.
  std::optional<Cause> suspect;
  std::set<Cause>
      causes;  // Of the findings that have the suspect. Others in the group are proved to have it as their cause.
  std::vector<std::string_view> fixes;  // In the order of the examples.
  size_t file_count = 0;
  size_t suspected_file_count = 0;
  size_t finding_count = 0;
  std::vector<Example> examples;  // The heaviest first, and then the most common.

  std::string name() const;     // "text", or "probably build-path"
  std::string heading() const;  // "text changed (3 files)"
  std::vector<Sample> samples() const;
};

// By suspect or else cause, in the order of `findings`.
std::vector<Group> group_by_cause(std::span<const Located> findings);

// The verdict, or "undecided" if the comparison stopped before any difference was found.
std::string_view verdict_word(const Comparison& comparison);

// What follows the verdict: "2 substantive causes, 1 incidental".
std::string headline(const Comparison& comparison, const std::vector<Group>& groups);

// "usr/lib/libfoo.a › foo.o › .text". A package's wrappers are left out unless they are the place itself.
std::string place_text(const Located& located);

// "build-id (5 files), manifest (paths.json)"
std::string brief_list(std::span<const Located> findings);

// "code: 12 bytes changed", or "layout (a consequence): …"
std::string finding_text(const Finding& finding);

// The node's name, or both if they differ.
std::string title_of(const Difference& node);

// The whole lines at the start of `lines` that fit in `room` bytes once they are made printable.
std::string_view lines_that_fit(std::string_view lines, uint64_t room);

}  // namespace binsmith::diff
