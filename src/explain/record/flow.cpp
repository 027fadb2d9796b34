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
  std::string own(path);
  latest_.erase(path);
  if (is_cut() || !holds_data(own)) return nullptr;
  size_ += overhead + own.size();
  Version& version = versions_.emplace_back(std::move(own), process);
  latest_.emplace(version.path, static_cast<VersionId>(versions_.size() - 1));
  return &version;
}

void Flow::open_for_writing(ProcessId process, std::string_view path, bool replaces) {
  const std::optional<VersionId> known = find(path);
  if (replaces || !known || versions_[*known].deleter != no_process) add(process, path);
}

void Flow::write(ProcessId process, std::string_view path) {
  const std::optional<VersionId> known = find(path);
  if (!known) return;
  std::vector<ProcessId>& writers = versions_[*known].writers;
  if (!writers.empty() && writers.back() == process) return;
  std::erase(writers, process);
  if (writers.size() == most_writers) writers.erase(writers.begin());
  writers.push_back(process);
}

void Flow::read(ProcessId process, std::string_view path) {
  const std::optional<VersionId> known = find(path);
  if (!known || is_cut() || std::exchange(versions_[*known].reader, process) == process) return;
  std::vector<VersionId>& inputs = inputs_[process];
  size_ += inputs.empty() ? overhead : 2 * sizeof(VersionId);
  if (inputs.empty() || inputs.back() != *known) inputs.push_back(*known);
}

void Flow::rename(ProcessId process, std::string_view from, std::string_view to) {
  const std::optional<VersionId> known = find(from);
  if (!known || versions_[*known].deleter != no_process) {
    add(process, to);
    return;
  }
  latest_.erase(from);
  latest_.erase(to);
  latest_.emplace(versions_[*known].path = to, *known);
}

void Flow::remove(ProcessId process, std::string_view path) {
  const std::optional<VersionId> known = find(path);
  if (Version* version = known ? &versions_[*known] : add(no_process, path)) version->deleter = process;
}

std::optional<VersionId> Flow::find(std::string_view path) const {
  const auto found = latest_.find(path);
  return found != latest_.end() ? std::optional(found->second) : std::nullopt;
}

std::span<const VersionId> Flow::inputs_of(ProcessId process) const {
  const auto found = inputs_.find(process);
  return found != inputs_.end() ? std::span<const VersionId>(found->second) : std::span<const VersionId>();
}

}  // namespace binsmith::explain
