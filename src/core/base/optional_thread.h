#pragma once

#include <system_error>
#include <thread>

namespace binsmith {

// For a thread that the work can do without. It is not joinable if it could not start, as under a limit on processes
// or address space.
template <typename Body>
std::jthread start_optional_thread(Body body) {
  try {
    return std::jthread(std::move(body));
  } catch (const std::system_error&) {
    return {};
  }
}

}  // namespace binsmith
