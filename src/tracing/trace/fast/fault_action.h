// What SIGSEGV is to do in a process.
//
// We hide the faults that are our doing. But one that finds SIGSEGV blocked has by then reset its handler and unblocked
// it, so we keep a copy to put back.
#pragma once

#include "trace/calls/memory.h"
#include "trace/fast/errands.h"

namespace binsmith::trace {

class FaultAction {
 public:
  // At an rt_sigaction that sets it.
  void note(Tid thread, Remote action);

  // The program gets a SIGSEGV of its own.
  void note_delivery();

  // What execve leaves of it.
  FaultAction without_handler() const;

  void repair(Errands& errands) const;

 private:
  // As rt_sigaction takes it.
  struct Action {
    uint64_t handler, flags, restorer, mask;
  };

  bool is_ignored() const;

  Action action_{};
};

}  // namespace binsmith::trace
