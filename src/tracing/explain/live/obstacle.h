#pragma once

#include <string>

namespace binsmith::explain {

struct Obstacle {
  std::string what;  // A clause: "its interpreter /bin/sh\r does not exist".
  std::string remedy;
};

// Looks at a file that execve refused with `error`, which for a missing interpreter is as for a missing file. Empty if
// there is no such file, or nothing to add.
Obstacle obstacle_to_running(const std::string& path, std::string_view error);

}  // namespace binsmith::explain
