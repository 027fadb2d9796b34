// Starts a command under ptrace, or attaches to a running one.
#pragma once

#include <functional>

#include "base/descriptor.h"
#include "trace/live/watch.h"

namespace binsmith::trace {

struct Launch {
  // With all but the first, this process becomes the command, and a grandchild goes on as the tracer.
  enum class TracerPlace : uint8_t { parent, grandchild, own_group, own_session };

  struct User {
    uid_t id = 0;
    gid_t group = 0;
    std::vector<gid_t> groups;
  };

  std::vector<std::string> arguments;
  std::vector<std::string> environment_changes;  // NAME=VALUE sets, and NAME removes.
  // Tries each folder of PATH with execve and exits 127 or 126, as a shell does. Otherwise there is one execve, and a
  // command that is not found throws.
  bool searches_like_a_shell = false;
  std::function<void()> prepare;        // Runs in the child, before the command.
  std::optional<std::string> own_name;  // In place of its first argument.
  std::optional<User> user;
  TracerPlace tracer_place = TracerPlace::parent;
};

// A process that is to become the command. It ends if the gate is closed.
struct Waiting {
  Tid process = 0;
  Descriptor gate;
};

Waiting launch(const Launch& command, const Watch& watch);

// It is seized, and will stop before it does anything. Then it tries to install the kernel filter, if one was asked
// for.
void release(Waiting command, int ptrace_options);

// Whoever is at the other end of a pipe must notice when the command closes it, so we keep no copy of what we inherited
// but standard error. All that we open ourselves is closed on exec.
void drop_inherited_descriptors();

// The thread will stop. False if it is gone; if we may not trace it, throws an Error that says what to change.
bool seize(Tid thread, int ptrace_options);

}  // namespace binsmith::trace
