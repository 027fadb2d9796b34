// Says who waits for whom when a run stands still.
#pragma once

#include "explain/cause.h"
#include "explain/record/history.h"

namespace binsmith::explain {

// The state of every process that has not ended.
struct Standstill {
  struct Waiter {
    Tid thread = 0;
    std::string call;  // Empty if it is running.
    std::string arguments;
    bool is_stopped = false;
    std::vector<int> polled;  // What an epoll descriptor watches.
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

// `root` must be a member.
Cause explain_hang(const History& history, const Standstill& standstill, ProcessId root);

}  // namespace binsmith::explain
