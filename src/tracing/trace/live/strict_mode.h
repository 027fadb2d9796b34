// Stands in for seccomp's strict mode, in which a thread dies at any call but read, write, exit and sigreturn.
//
// The kernel refuses that mode to a thread that has a filter, and ours cannot be taken off. So we grant the request
// ourselves, and from then on stop that thread at every call.
#pragma once

#include "trace/calls/call.h"

namespace binsmith::trace {

class StrictMode {
 public:
  static bool is_asked_for_by(const Syscall& syscall, const Registers& registers);

  // At a stop by our filter.
  void enter(Tid thread, const Syscall& syscall, const Registers& registers);

  // Whether this was the return of the request, which has then succeeded.
  bool leave(Tid thread);

  bool needs_every_stop() const { return state_ != State::off; }
  bool forbids(const Syscall& syscall) const;

  // Ends a thread at the entry of such a call. Its process lives on if it has others.
  static void punish(Tid thread, const Syscall& syscall);
  static bool is_only_thread(Tid thread);

 private:
  enum class State : uint8_t { off, requested, on };

  State state_ = State::off;
  std::optional<Registers> replaced_;
};

}  // namespace binsmith::trace
