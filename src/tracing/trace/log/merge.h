// Merges the files of -ff, one for each task, into one order.
//
// A file starts to take part when the clone that made its task has been passed on. Among those taking part, the
// earliest stamp goes first, and among equal stamps the newest task. Without stamps, that puts the whole of a child's
// life between its clone and its parent's next call.
#pragma once

#include "trace/log/input.h"
#include "trace/log/lineage.h"

namespace binsmith::trace::log {

// Of "trace.1234", the number. Zero for other names.
Tid pid_in_name(std::string_view path);

struct TaskFile {
  std::string_view name;
  Tid pid = 0;
  std::function<Source(bool is_survey)> open;  // Each is read twice, first to see which tasks have a parent.
};

void merge_files(std::span<const TaskFile> files, Lineage& out, const LogOptions& options, LogSummary& summary);

}  // namespace binsmith::trace::log
