// Who on this machine holds what a process was refused. Each gives "apt (pid 12)", or nothing if that cannot be seen.
#pragma once

#include "explain/record/failures.h"

namespace binsmith::explain {

std::string holder_of_lock(const std::string& path);

// Of a lock, an address or a program's file. `folder` is where the failure's path starts.
std::string holder_behind(const Failure& failure, std::string_view folder);

}  // namespace binsmith::explain
