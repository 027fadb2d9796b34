// One run of `binsmith trace`.
#pragma once

#include "trace/live/call_watcher.h"
#include "trace/live/launch.h"
#include "trace/print/counts.h"
#include "trace/print/printer.h"

namespace binsmith::trace {

struct Session {
  Launch command;  // It may have no arguments, if there are processes to attach to.
  std::vector<Tid> attached;
  Watch watch;
  bool ignores_signals = false;  // As in Supervision.
  bool never_stops = false;
  std::optional<uint64_t> most_calls;  // After which it detaches.

  Layout layout;
  std::string output;  // As LogFile names it.
  bool appends = false;
  bool has_file_for_each_thread = false;
  bool prints_log = true;
  std::optional<Counts> counts;
  std::optional<std::string> json_lines;
};

// Returns the wait status to end with: the command's, or that of the signal which told us to detach.
int run_session(Session& session);

}  // namespace binsmith::trace
