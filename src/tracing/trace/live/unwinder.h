// The stacks of stopped threads.
#pragma once

#include <list>
#include <vector>

#include "trace/event.h"

namespace binsmith::trace {

class Unwinder {
 public:
  Unwinder();
  ~Unwinder();

  // Innermost first, as far as they can be followed. `thread` must be in a ptrace stop.
  std::vector<Frame> frames(Tid process, Tid thread);

 private:
  class AddressSpace;
  std::list<AddressSpace> recent_;
};

}  // namespace binsmith::trace
