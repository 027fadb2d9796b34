// A pipeline's status is that of its last command. But scripts also count on that, as in `v=$(git describe | cut -c2-)`
// with a fallback. So a crash is reported, and a complaint only if a file was made from what is missing.
#include "explain/swallowed.h"

#include <fmt/core.h>

#include <algorithm>

#include "explain/diagnosis.h"
#include "explain/messages.h"

namespace binsmith::explain {
namespace {

bool has_crashed(const Process& process, ProcessId id) {
  if (!process.end.is_crash()) return false;
  const ProcessId sender = process.dossier->signals.at(process.end.signal).sender;
  return sender == no_process || (sender == id && process.end.signal != "SIGKILL");
}

bool has_complained(const Process& process) {
  const std::string headline = process.dossier->errors.headline();
  return process.end.kind == End::Kind::exited && process.is_loud && !process.is_silenced && !headline.empty() &&
         !tells_of(headline, "EPIPE");
}

// The file at the end of a pipeline. Null if it ends elsewhere.
const Version* file_filled_by(const History& history, ProcessId reader, ProcessId source) {
  constexpr int longest_pipeline = 8;
  for (int step = 0; step < longest_pipeline && reader != no_process && !history.descends_from(source, reader);
       ++step) {
    const std::deque<Version>& all = history.flow().versions();
    const auto output = std::ranges::find(all, reader, &Version::author);
    if (output == all.end()) break;
    if (!is_pipe(output->path)) return output->deleter == no_process ? &*output : nullptr;
    reader = output->reader;
  }
  return nullptr;
}

// What it had as standard output, if another went on with that. A parent that reads its child's output can also read
// its status, and may expect it, as a test of a crash does.
const Version* used_output_of(const History& history, ProcessId id) {
  const std::optional<VersionId> found = history.flow().find(history[id].dossier->standard_output);
  const Version* output = found ? &history.flow()[*found] : nullptr;
  if (output == nullptr || output->reader == no_process || history.descends_from(id, output->reader) ||
      history[output->reader].end.is_failure())
    return nullptr;
  return is_pipe(output->path) || (output->author() == id && history[output->reader].first > history[id].last)
             ? output
             : nullptr;
}

}  // namespace

std::optional<Cause> swallowed_failure(const History& history) {
  size_t searches_left = 20;
  for (ProcessId id = 0; id < history.processes().size() && searches_left > 0; ++id) {
    const Process& process = history[id];
    const Version* output = process.dossier && process.end.is_failure() ? used_output_of(history, id) : nullptr;
    if (output == nullptr) continue;
    const bool is_piped = is_pipe(output->path), crashed = has_crashed(process, id);
    if (crashed ? !is_piped && process.is_silenced : !is_piped || !has_complained(process)) continue;
    --searches_left;
    const Version* file = is_piped ? file_filled_by(history, output->reader, id) : nullptr;
    if (!crashed && file == nullptr) continue;

    std::vector trail{fmt::format("{} wrote {}, which {} took as whole", process.name(),
                                  is_piped ? "to a pipe" : output->path, history[output->reader].name())};
    if (file != nullptr) trail.push_back(fmt::format("{} may be short", file->path));
    Cause cause = diagnose(history, {id, trail, crashed && is_piped ? "" : "the script may expect that failure"});
    cause.summary.insert(0, "The command exited with 0, but ");
    cause.advise(is_piped ? "with set -e -o pipefail, a shell fails if any part of a pipeline does"
                          : "with set -e, a shell stops at a command that fails");
    return cause;
  }
  return {};
}

}  // namespace binsmith::explain
