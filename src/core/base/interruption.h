#pragma once

#include <csignal>
#include <vector>

namespace binsmith {

// While it lives, Ctrl-C, SIGTERM and SIGHUP only make throw_if_interrupted() throw, so that destructors get to clean
// up. Its own destructor then ends the process by that signal, so declare it before whatever must be cleaned up.
class InterruptionGuard {
 public:
  InterruptionGuard();
  InterruptionGuard(const InterruptionGuard&) = delete;
  InterruptionGuard& operator=(const InterruptionGuard&) = delete;
  ~InterruptionGuard();

 private:
  std::vector<int> caught_;
};

// No Error, so that code which reports those and goes on lets it pass.
struct Interrupted {};

void throw_if_interrupted();

}  // namespace binsmith
