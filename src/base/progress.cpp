#include "base/progress.h"

#include <fmt/core.h>

#include <condition_variable>
#include <mutex>

#include "base/descriptor.h"

namespace binsmith {
namespace {

void show_until_stopped(const std::stop_token& stop, const std::function<std::string()>& describe) {
  using std::chrono::milliseconds;
  std::mutex mutex;
  std::unique_lock lock(mutex);
  std::condition_variable_any sleeper;
  const auto stopped_within = [&](milliseconds time) {
    return sleeper.wait_for(lock, stop, time, [&] { return stop.stop_requested(); });
  };
  const auto show = [](std::string_view line) { return write_all(STDERR_FILENO, fmt::format("\r{}\x1b[K", line)); };

  if (stopped_within(milliseconds(1000))) return;
  while (show(describe()) && !stopped_within(milliseconds(200))) {
  }
  show("");
}

}  // namespace

Progress::Progress(std::function<std::string()> describe) : thread_(show_until_stopped, std::move(describe)) {}

}  // namespace binsmith
