#include "explain/record/flow.h"

#include <algorithm>
#include <utility>

namespace binsmith::explain {
namespace {

constexpr size_t most_writers = 64;
constexpr size_t overhead = 192;  // Of a record and its place in a table.

bool holds_data(std::string_view path) {
  const bool is_special = path.starts_with("/dev/") || path.starts_with("/proc/") || path.starts_with("/sys/");
  return !path.empty() && (!is_special || path.starts_with("/dev/shm/"));
}

}  // namespace

Version* Flow::add(ProcessId process, std::string_view path) {
  if (is_cut() || process >= lasting_places || !holds_data(path)) {
    latest_.erase(path);
    return nullptr;
  }
  size_ += overhead + path.size();
  latest_.set(path, static_cast<VersionId>(versions_.size()));
  return &versions_.emplace_back(std::string(path), process);
}

void Flow::open_for_writing(ProcessId process, std::string_view path, bool replaces) {
  const std::optional<VersionId> known = replaces ? std::nullopt : find(path);
  if (!known || versions_[*known].deleter != no_process) add(process, path);
}

void Flow::write(ProcessId process, std::string_view path, std::string_view error) {
  const std::optional<VersionId> known = find(path);
  if (!known || process >= lasting_places) return;
  Version& version = versions_[*known];
  if (!error.empty()) version.write_error = error;
  if (version.reader != process) version.early_reader = version.reader;
  std::vector<ProcessId>& writers = version.writers;
  if (!writers.empty() && writers.back() == process) return;
  std::erase(writers, process);
  if (writers.size() == most_writers) writers.erase(writers.begin());
  writers.push_back(process);
}

std::optional<VersionId> Flow::read(ProcessId process, std::string_view path) {
  const std::optional<VersionId> known = find(path);
  if (!known || is_cut() || process >= lasting_places) return known;
  if (std::exchange(versions_[*known].reader, process) == process) return known;
  std::vector<VersionId>& inputs = inputs_[process];
  size_ += inputs.empty() ? overhead : 2 * sizeof(VersionId);
  if (inputs.empty() || inputs.back() != *known) inputs.push_back(*known);
  return known;
}

void Flow::rename(ProcessId process, std::string_view from, std::string_view to) {
  const std::optional<VersionId> known = find(from);
  latest_.erase(from);
  if (!known || versions_[*known].deleter != no_process || is_cut()) {
    add(process, to);
    return;
  }
  size_ += overhead;
  latest_.set(to, *known);
  versions_[*known].path = to;
}

void Flow::remove(ProcessId process, std::string_view path) {
  const std::optional<VersionId> known = process < lasting_places ? find(path) : std::nullopt;
  Version* version = known ? &versions_[*known] : add(process, path);
  if (version == nullptr) return;
  if (!known) version->opener = no_process;
  version->deleter = process;
}

std::span<const VersionId> Flow::inputs_of(ProcessId process) const {
  const auto found = inputs_.find(process);
  return found != inputs_.end() ? std::span<const VersionId>(found->second) : std::span<const VersionId>();
}

}  // namespace binsmith::explain
