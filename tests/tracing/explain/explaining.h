// Runs `binsmith explain` on a script, live and through strace's log.
#pragma once

#include "support/workspace.h"

namespace binsmith::test {

class Explaining : public Workspace {
 protected:
  // Builds tests/tracing/explain/misbehave.c as ./tool.
  void build_tool() const;

  // Each returns the JSON report for `script`, which sh runs.
  Json live(const std::string& script, const std::string& options = "") const;
  Json logged(const std::string& script, const std::string& strace_options = "-f -s 256") const;

  // Both ways must blame `program`, and have `mention` in the summary.
  void expect_cause(const std::string& script, const std::string& program, const std::string& mention) const;

  Json report() const;
};

std::string evidence_in(const Json& report);

}  // namespace binsmith::test
