// The code that a process has mapped.
#pragma once

#include <string>
#include <vector>

#include "trace/event.h"

namespace binsmith::trace {

// A line of /proc/PID/maps.
struct Mapping {
  uint64_t start = 0;
  uint64_t end = 0;
  uint64_t offset = 0;
  uint64_t device = 0;
  uint64_t inode = 0;
  bool is_private_code = false;
  std::string path;

  bool contains(uint64_t address) const { return address >= start && address < end; }
  bool operator==(const Mapping&) const = default;
};

// Only those that can be run.
std::vector<Mapping> mappings_of(Tid thread);

// Its file may come from a FUSE server that we trace, as an AppImage's files do. To touch it would be a deadlock: we
// would wait for the server, and the server for us.
bool may_be_served_by_a_tracee(Tid thread, const Mapping& mapping);

}  // namespace binsmith::trace
