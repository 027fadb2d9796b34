// Reads strace's logs, of any architecture and in whatever state they were pasted.
#pragma once

#include <functional>
#include <span>
#include <string>

#include "base/bytes.h"
#include "trace/event.h"

namespace binsmith::trace {

struct LogOptions {
  uint64_t most_record_bytes = 16 * MiB;  // --max-record-size. A longer record is skipped, and counts as unreadable.
  std::function<void(uint64_t bytes)> on_progress;
};

struct LogSummary {
  uint64_t records = 0;
  uint64_t unreadable = 0;       // Started as a record does. The program's own output and prompts do not count.
  std::string first_unreadable;  // Where, and why: "trace.log, line 12: the record is cut short".
};

// Streams the events of one run to `sink`. Several paths are the files of -ff, and "-" is standard input. Throws an
// Error that names a file which cannot be read, or is no log.
LogSummary read_logs(std::span<const std::string> paths, EventSink& sink, const LogOptions& options = {});

// The same for one log in memory.
LogSummary read_log_text(Bytes text, EventSink& sink, const LogOptions& options = {});

}  // namespace binsmith::trace
