#include "base/progress.h"

#include <fmt/core.h>

#include <condition_variable>
#include <mutex>

#include "base/descriptor.h"
#include "base/optional_thread.h"

namespace binsmith {
namespace {

constexpr std::chrono::milliseconds interval(200);

void show_until_stopped(const std::stop_token& stop, const std::function<std::string()>& describe) {
  std::mutex mutex;
  std::unique_lock lock(mutex);
  std::condition_variable_any sleeper;
  StatusLine line(true);
  while (!sleeper.wait_for(lock, stop, interval, [&] { return stop.stop_requested(); })) line.show(describe());
}

}  // namespace

void StatusLine::show(std::string_view text) {
  const auto now = std::chrono::steady_clock::now();
  if (!is_wanted_ || now < next_) return;
  next_ = now + interval;
  is_wanted_ = is_shown_ = write_all(STDERR_FILENO, fmt::format("\r{}\x1b[K", text));
}

void StatusLine::erase() {
  if (std::exchange(is_shown_, false)) std::ignore = write_all(STDERR_FILENO, "\r\x1b[K");
}

Progress::Progress(std::function<std::string()> describe)
    : thread_(start_optional_thread(
          [describe = std::move(describe)](const std::stop_token& stop) { show_until_stopped(stop, describe); })) {}

}  // namespace binsmith
