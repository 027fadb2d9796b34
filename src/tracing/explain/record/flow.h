// Which process wrote each file and pipe, and which read it.
#pragma once

#include <deque>
#include <optional>
#include <span>
#include <string>
#include <unordered_map>
#include <vector>

#include "explain/record/path_index.h"

namespace binsmith::explain {

// A place in the run's list of processes, which tells apart those that had the same pid.
using ProcessId = uint32_t;
using VersionId = uint32_t;

inline constexpr ProcessId no_process = UINT32_MAX;

// Places from here on are used again, so the flow does not name the processes in them.
inline constexpr ProcessId lasting_places = 200'000;

inline bool is_pipe(std::string_view target) { return target.starts_with("pipe:"); }

// A pipe, or what a file held from its creation or truncation on.
struct Version {
  std::string path;                // The last that it had.
  ProcessId opener = no_process;   // Often only a shell that redirects.
  std::vector<ProcessId> writers;  // Those that wrote to it or had it as standard output. The latest is last.
  ProcessId reader = no_process;   // The latest.
  ProcessId deleter = no_process;
  ProcessId early_reader = no_process;  // One that read it before its last write.
  std::string_view write_error;         // If a write to it failed. The history owns it.

  ProcessId author() const { return writers.empty() ? opener : writers.back(); }
};

// Files that the run only read are not recorded.
class Flow {
 public:
  // Unless it `replaces` the content, this continues a version that the run made.
  void open_for_writing(ProcessId process, std::string_view path, bool replaces);
  void write(ProcessId process, std::string_view path, std::string_view error = {});
  std::optional<VersionId> read(ProcessId process, std::string_view path);
  void rename(ProcessId process, std::string_view from, std::string_view to);
  void remove(ProcessId process, std::string_view path);

  // The latest at this path, even if it was deleted.
  std::optional<VersionId> find(std::string_view path) const { return latest_.find(path); }
  const Version& operator[](VersionId id) const { return versions_[id]; }
  const std::deque<Version>& versions() const { return versions_; }
  std::span<const VersionId> inputs_of(ProcessId process) const;

  // Past a size, nothing new is recorded.
  bool is_cut() const { return size_ >= most_bytes; }

 private:
  static constexpr size_t most_bytes = 64 << 20;

  Version* add(ProcessId process, std::string_view path);

  std::deque<Version> versions_;
  PathIndex latest_;
  std::unordered_map<ProcessId, std::vector<VersionId>> inputs_;
  size_t size_ = 0;
};

}  // namespace binsmith::explain
