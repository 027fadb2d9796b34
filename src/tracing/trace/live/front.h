// The process that the user waits for, while a child of it traces.
//
// A kernel filter cannot be taken off, and without a tracer every call that it stops fails. A compiler cache that a
// build leaves behind would be dead on its feet. So the tracer sends its status to the front, which ends with that, and
// stays for as long as any such daemon does.
#pragma once

#include "trace/live/tracer.h"

namespace binsmith::trace {

class Front {
 public:
  enum class OnDeath : uint8_t { all_die, tracer_lingers };

  // Runs `trace` in a child, which is to end in conclude(). Returns the wait status from that, or throws its error.
  static int stand_before(OnDeath on_death, const std::function<void(const Front&)>& trace);

  // These are for the child. `work` returns a wait status.
  [[noreturn]] void conclude(Tracer& tracer, const std::function<int()>& work) const;
  bool is_alive() const { return getppid() == process_; }

 private:
  Front(Tid process, Descriptor answer) : process_(process), answer_(std::move(answer)) {}

  Tid process_;
  Descriptor answer_;
};

}  // namespace binsmith::trace
