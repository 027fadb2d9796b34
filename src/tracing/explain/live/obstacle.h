// Looks at this machine for why a call failed on a path.
#pragma once

#include "explain/record/process.h"

namespace binsmith::explain {

struct Obstacle {
  std::string what;  // A clause: "its interpreter /bin/sh\r does not exist".
  std::string remedy;
};

// Looks at a file that execve refused with `error`, which for a missing interpreter is as for a missing file. Empty if
// there is no such file, or nothing to add.
Obstacle obstacle_to_running(const std::string& path, std::string_view error);

// Walks the absolute `path` to the step at which the kernel gave up.
Obstacle obstacle_on_path(const std::string& path, const Failure& failure,
                          const std::optional<Credentials>& credentials);

}  // namespace binsmith::explain
