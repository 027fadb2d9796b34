// The signals that the tracer itself gets, and a steady tick. Both interrupt its wait.
#pragma once

#include <csignal>
#include <optional>
#include <vector>

#include "trace/event.h"

namespace binsmith::trace {

// There is one at a time.
class Inbox {
 public:
  static constexpr Time tick = std::chrono::milliseconds(50);

  struct Signal {
    int number = 0;
    bool is_from_terminal = false;  // Then the whole process group has it.
  };

  Inbox();
  Inbox(const Inbox&) = delete;
  Inbox& operator=(const Inbox&) = delete;
  ~Inbox();

  // Whether a tick or a signal came since the last call.
  bool take_news();
  std::optional<Signal> take_signal();

  // Returns when we are continued.
  void stop_as(int signal);

  // Moves the next tick.
  void tick_in(Time delay);
  void stop_ticking();

  // For a tracer that nobody waits for any more. Only SIGTERM and SIGKILL end it.
  void stop_listening();

 private:
  std::vector<struct sigaction> earlier_;  // What each signal did before.
};

}  // namespace binsmith::trace
