// Comparing without starting a process, for tests that do so thousands of times.
#pragma once

#include <set>

#include "diff/walk/content.h"

namespace binsmith::test {

struct RootCauses : std::set<std::string> {
  bool is_equivalent = true;
  bool needed_last_guard = false;  // No reader noticed anything at all.
};

inline RootCauses root_causes(const std::string& a, const std::string& b) {
  const diff::Options options{.wants_detail = true};
  diff::Job job(options, {});
  diff::Difference result;
  diff::compare_blobs({.job = &job, .may_repack = true}, {Blob(a), Blob(b)}, result);
  RootCauses causes;
  result.any([&](const diff::Finding& finding) {
    if (finding.role == diff::Role::root) causes.emplace(info(finding.cause).name);
    return false;
  });
  causes.is_equivalent = !result.has_substantive_reason({});
  causes.needed_last_guard = !result.any(
      [](const diff::Finding& finding) { return !finding.summary.ends_with("anything that they describe"); });
  return causes;
}

}  // namespace binsmith::test
