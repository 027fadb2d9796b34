// The result of `binsmith explain`.
#pragma once

#include "explain/cause.h"
#include "explain/record/history.h"
#include "explain/timing.h"
#include "trace/log/reader.h"

namespace binsmith::explain {

struct Explanation {
  History history;
  std::optional<Cause> cause;
  std::optional<Timing> timing;
  bool has_ended = true;           // False if a log stops before its command does, or may hide how it ended.
  std::vector<std::string> notes;  // What was not seen, or was left running.
  std::optional<trace::LogSummary> log;
  std::string folder;  // Where a live run started.

  // From the root down to the culprit. Empty without a cause.
  std::vector<ProcessId> chain() const;
};

// Looks for a cause, unless `explanation` has one, and makes its text fit to be shown and pasted.
void conclude(Explanation& explanation);

void explain_logs(std::span<const std::string> paths, const trace::LogOptions& options, Explanation& out);

}  // namespace binsmith::explain
