// What each thread of a run that stands still is waiting for, and who could end that.
#pragma once

#include "explain/record/history.h"

namespace binsmith::explain {

// The state of every process that has not ended.
struct Standstill {
  struct Waiter {
    Tid thread = 0;
    std::string call;  // Empty if it is running.
    trace::Action action;
    std::string_view stopped_by;
    std::vector<int> polled;      // What an epoll descriptor watches.
    bool has_just_called = true;  // It has not been computing for long.
    Tid mutex_owner = 0;          // If it waits for a mutex, and the run is live.
  };

  struct Member {
    std::vector<Waiter> threads;
    Descriptors descriptors;
  };

  std::map<ProcessId, Member> members;
  std::map<std::string, std::string> outside_lock_holders;  // By path: "apt (pid 12)".
};

// As far as the calls in a log show it.
Standstill standstill_in(const History& history);

// One thing that a thread waits for.
struct Wait {
  // In rising order of what they tell.
  enum class Kind : uint8_t {
    thread,
    other,
    sleep,
    mutex,
    running,
    child,
    loop,
    outside,
    stopped,
    pipe_data,
    pipe_room,
    lock
  };

  Kind kind = Kind::other;
  ProcessId process = no_process;
  Tid thread = 0;
  std::string doing;               // "waits for a lock on /x"
  std::vector<ProcessId> helpers;  // Those that could end it.
  bool is_deadlock = false;        // Among the threads of its process.
  std::string advice;

  bool is_for_holder() const { return kind >= Kind::pipe_data; }
};

using Waits = std::map<ProcessId, std::vector<Wait>>;

// At least one for each member.
Waits waits_in(const History& history, const Standstill& standstill);

}  // namespace binsmith::explain
