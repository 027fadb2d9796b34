// The registers of a stopped thread, as far as the fast capture moves them about.
#pragma once

#include <sys/user.h>

#include <optional>

#include "runtime/recorder/interface.h"
#include "trace/calls/call.h"

namespace binsmith::trace {

class Cpu {
 public:
  // Empty if it was killed meanwhile.
  static std::optional<Cpu> of(Tid thread);

  // Gives them to the thread. With the second, the kernel neither makes nor restarts the call that it is stopped at.
  void apply() const;
  void apply_without_call();

  uint64_t pc() const;
  uint64_t stack_pointer() const;
  int64_t result() const;
  uint64_t number() const;  // What a call that has yet to start would be.

  void go_to(uint64_t pc);
  void set_arguments(const Registers& arguments);
  void set_result(int64_t result);
  void set_number(uint64_t number);
  void stop_stepping();  // A program can have itself trapped after each instruction.

  // For a thread in the recorder. It has parked some registers below its stack, or has put them all in its lane. The
  // first returns an address in the stub that it came by, or the site's own; nothing if the stack cannot be read.
  std::optional<uint64_t> unpark(uint64_t step, const recorder::Directory& directory);
  bool load(const recorder::Lane& lane);

  // For one in a stub.
  bool unpark_in_stub();

  // Whether the kernel rewinds an interrupted call before the tracer hears of the signal. A thread at the call's
  // instruction may then have made the call or not.
  static const bool rewinds_early;

 private:
  void set_flags(uint64_t parked);

  Tid thread_ = 0;
  user_regs_struct registers_{};
};

}  // namespace binsmith::trace
