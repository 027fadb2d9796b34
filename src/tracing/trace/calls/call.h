// A system call of a live thread, as an action or in strace's notation.
#pragma once

#include <array>
#include <csignal>
#include <memory>
#include <string>
#include <vector>

#include "trace/calls/snapshot.h"
#include "trace/calls/style.h"
#include "trace/calls/syscall.h"
#include "trace/event.h"

namespace binsmith::trace {

using Registers = std::array<uint64_t, 6>;

// Each thread has one, which serves for call after call so that tracing does not allocate. Memory that cannot be read
// is shown as its address. Views are good until the next enter().
class Call {
 public:
  // `style` must outlive it.
  explicit Call(const Style& style);
  ~Call();

  // Reads nothing yet: a filter may turn the call down. Without `snapshot`, the thread must be stopped.
  void start(Tid thread, const Syscall& syscall, const Registers& registers, const Snapshot* snapshot = nullptr);

  // The text up to the first argument that the kernel fills, with the comma before that.
  void decode_entry();

  // `value` is the kernel's: a negated error number if `is_error`. After execve, `thread` may be another.
  void finish(Tid thread, int64_t value, bool is_error, const Snapshot* snapshot = nullptr);

  // The rest of the text, once it has finished.
  void decode_return();

  const CallView& view() const;
  const Registers& registers() const;

  // As the fields of Event with these names.
  std::string_view arguments() const;
  std::string_view result() const;
  std::string_view error() const;
  std::string_view note() const;

  // For -P, at the entry: the paths that it names, as given, and those that its descriptors are open on.
  std::vector<std::string> paths() const;
  std::vector<int> descriptors() const;

  // For -e read= and -e write=, after the return: all that a call of Syscall::transfer moved through its first
  // argument.
  std::string transferred() const;

 private:
  struct State;
  std::unique_ptr<State> state_;
};

// "{si_signo=SIGSEGV, si_code=SEGV_MAPERR, si_addr=NULL}"
// Its ids are those that `thread` sees.
std::string siginfo_text(const siginfo_t& info, const Style& style = {}, Tid thread = 0);

SignalInfo signal_info_of(const siginfo_t& info);

}  // namespace binsmith::trace
