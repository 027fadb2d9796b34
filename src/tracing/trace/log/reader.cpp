// Text becomes events in four steps: Input cleans it, Scanner finds its records, Lineage holds them until it is known
// where each new task came from, and Narrator tells them. For -ff, merge_files stands between the second and the third.
#include "trace/log/reader.h"

#include <algorithm>

#include "base/ensure.h"
#include "base/text.h"
#include "trace/log/merge.h"
#include "trace/log/scanner.h"

namespace binsmith::trace {
namespace log {
namespace {

class Reading {
 public:
  Reading(EventSink& sink, const LogOptions& options) : options_(options), lineage_(sink, summary_) {
    ensure(!sink.needs_stopped_thread(), "no reader of a log needs its threads stopped");
  }

  // `pid` is what the file's name suggests.
  void read_whole(std::string_view name, Source source, size_t chunk_size, Tid pid) {
    Input input(name, with_progress(std::move(source)), chunk_size);
    if (pid != 0 && contains(input.ahead(MiB), "[pid ")) pid = 0;
    Scanner scanner(std::move(input), options_, summary_);
    const Record* record = scanner.next();
    scanner.require_log();
    if (pid != 0 && record->thread == 0 && !record->is_notice()) {
      Record named;
      named.kind = Record::Kind::named;
      named.other = pid;
      lineage_.take(named);
    }
    for (; record != nullptr; record = scanner.next()) lineage_.take(*record);
  }

  void read_task_files(std::span<const std::string> paths, std::span<const std::string> names) {
    std::vector<TaskFile> files;
    files.reserve(paths.size());
    for (const std::string& path : paths) {
      const auto open = [this, &path](bool is_survey) {
        return is_survey ? reopening_source(path) : with_progress(reopening_source(path));
      };
      files.push_back({names[files.size()], pid_in_name(path), open});
    }
    merge_files(files, lineage_, options_, summary_);
  }

  LogSummary finish() {
    lineage_.finish();
    return summary_;
  }

 private:
  Source with_progress(Source source) {
    if (!options_.on_progress) return source;
    return [this, source = std::move(source)](std::span<char> buffer) {
      const size_t size = source(buffer);
      options_.on_progress(bytes_read_ += size);
      return size;
    };
  }

  const LogOptions& options_;
  LogSummary summary_;
  Lineage lineage_;
  uint64_t bytes_read_ = 0;
};

}  // namespace
}  // namespace log

LogSummary read_logs(std::span<const std::string> paths, EventSink& sink, const LogOptions& options) {
  std::vector<std::string> names;
  for (const std::string& path : paths) names.push_back(path == "-" ? "standard input" : printable(path));
  log::Reading reading(sink, options);
  if (paths.size() > 1 && std::ranges::all_of(paths, log::pid_in_name)) {
    reading.read_task_files(paths, names);
  } else {
    // Without pids in their names, several files can only be the parts of one log.
    for (size_t index = 0; index < paths.size(); ++index)
      reading.read_whole(names[index], log::stream_source(paths[index]), 256 * KiB, log::pid_in_name(paths[index]));
  }
  return reading.finish();
}

LogSummary read_log_text(Bytes text, EventSink& sink, const LogOptions& options) {
  log::Reading reading(sink, options);
  // Small chunks cost little here, and let tests and the fuzzer meet the edge of the window.
  reading.read_whole("the text", log::memory_source(text), KiB, 0);
  return reading.finish();
}

}  // namespace binsmith::trace
