#pragma once

#include <functional>
#include <string>
#include <thread>

namespace binsmith {

// While it lives, keeps one line on standard error up to date. It stays silent for the first second, and erases the
// line when it ends. `describe` is called from another thread.
class Progress {
 public:
  explicit Progress(std::function<std::string()> describe);

 private:
  std::jthread thread_;
};

}  // namespace binsmith
