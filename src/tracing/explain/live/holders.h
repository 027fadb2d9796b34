// Who on this machine holds what a process was refused. Each gives "apt (pid 12)", or nothing if that cannot be seen.
#pragma once

#include <string>

namespace binsmith::explain {

std::string holder_of_lock(const std::string& path);
std::string listener_on(const std::string& address);
std::string runner_of(const std::string& program);
std::string writer_of(const std::string& path);

}  // namespace binsmith::explain
