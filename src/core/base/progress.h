// One line on standard error that says how far work has come. It stays silent for the first second, and is erased at
// the end.
#pragma once

#include <chrono>
#include <functional>
#include <string>
#include <thread>

namespace binsmith {

// For work that forks or traces, and so can have no other thread.
class StatusLine {
 public:
  explicit StatusLine(bool is_wanted) : is_wanted_(is_wanted) {}
  StatusLine(const StatusLine&) = delete;
  StatusLine& operator=(const StatusLine&) = delete;
  ~StatusLine() { erase(); }

  void show(std::string_view text);
  void erase();

 private:
  bool is_wanted_;
  bool is_shown_ = false;
  std::chrono::steady_clock::time_point next_ = std::chrono::steady_clock::now() + std::chrono::seconds(1);
};

// Keeps the line up to date while it lives. `describe` is called from another thread.
class Progress {
 public:
  explicit Progress(std::function<std::string()> describe);

 private:
  std::jthread thread_;
};

}  // namespace binsmith
