// Starts a command under ptrace, or attaches to a running one.
#pragma once

#include <functional>

#include "trace/live/selection.h"

namespace binsmith::trace {

struct Launch {
  std::vector<std::string> arguments;
  std::vector<std::string> environment_changes;  // NAME=VALUE sets, and NAME removes.
  // Tries each folder of PATH with execve and exits 127 or 126, as a shell does. Otherwise there is one execve, and a
  // command that is not found throws.
  bool searches_like_a_shell = false;
  std::function<void()> prepare;  // Runs in the child, before the command.
};

// The child is seized with `ptrace_options`, and will stop before it does anything. If `filter` is not null, it tries
// to install a kernel filter that stops only the calls selected there, and those that the tracer itself needs.
Tid launch(const Launch& command, int ptrace_options, const Selection* filter);

// Whoever is at the other end of a pipe must notice when the command closes it, so we keep no copy of what we inherited
// but standard error. All that we open ourselves is closed on exec.
void drop_inherited_descriptors();

// The thread will stop. False if it is gone; if we may not trace it, throws an Error that says what to change.
bool seize(Tid thread, int ptrace_options);

}  // namespace binsmith::trace
