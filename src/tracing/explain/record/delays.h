// What a process spent its time waiting for.
#pragma once

#include <span>
#include <string>
#include <vector>

#include "explain/record/words.h"
#include "trace/event.h"

namespace binsmith::explain {

// All of a process's waits for one thing.
struct Delay {
  enum class Kind : uint8_t {  // In the order of their names in the JSON.
    sleep,
    pipe,    // `subject` names it.
    input,   // From a terminal, or from something else outside the run.
    client,  // To connect to its socket.
    fifo,    // For the other end to be opened.
    disk,    // To flush a file.
    peer,    // To answer.
    poll,    // It slept, and looked at `subject` again and again.
    lock,
  };

  Kind kind = Kind::sleep;
  std::string subject;
  std::string detail;  // A lock's holder, or the error that a poll kept getting.
  trace::Time time{};
  uint64_t count = 1;
  bool timed_out = false;
  bool is_guess = false;
};

// The longest few.
class Delays {
 public:
  static constexpr trace::Time shortest = std::chrono::milliseconds(1);

  void add(Delay delay);
  std::span<const Delay> all() const { return delays_; }

 private:
  std::vector<Delay> delays_;
};

// Notices a loop that sleeps and looks again. Such a loop waits for what it looks at, though no call says so.
class Polling {
 public:
  struct Probe {
    std::string subject;  // A path, an address, or the command of a child.
    std::string call;     // Empty for a child.
    std::string error;    // Empty if it succeeded.
  };

  // Until then, what it looks at is of no interest.
  bool has_slept() const { return has_slept_; }

  void note_probe(Probe probe);
  void note_sleep(std::optional<trace::Time> duration, std::optional<trace::Time> now, Order order, Delays& delays);

  // The loop, if there is one, becomes a delay.
  void end(Delays& delays);

  // What each of the last two rounds or more has looked at. Null if the loop does more than sleep and look.
  const Probe* awaited() const;
  uint64_t rounds() const { return rounds_; }
  Order last_sleep() const { return last_sleep_; }

 private:
  Probe latest_;
  Probe repeated_;
  uint64_t rounds_ = 0;
  std::optional<trace::Time> since_;
  std::optional<trace::Time> until_;
  trace::Time slept_{};  // Since then.
  Order last_sleep_ = 0;
  bool has_slept_ = false;
};

}  // namespace binsmith::explain
