#pragma once

#include <cstdint>

namespace binsmith::trace {

// What a system call does, as a column of calls/table.cpp. Calls that differ only in how they take their arguments,
// such as open, openat and openat2, have one verb. call_view.cpp turns a verb and its arguments into an Action.
enum class Verb : uint8_t {
  none,

  // Files, by a path or a descriptor.
  open,
  look,   // Whether it exists, and what it is.
  query,  // Something else about it.
  make,
  link,
  set_mode,
  set_times,
  change,       // In another way.
  change_link,  // The same, but of a symbolic link and not its target.
  mount,
  remove,
  rename,
  enter_folder,
  list_folder,

  // Descriptors.
  close,
  close_range,
  duplicate,
  control,  // fcntl
  control_device,
  lock,
  make_pipe,
  make_socket_pair,
  make_socket,
  make_descriptor,
  accept,
  connect,
  bind,
  get_option,
  read,
  write,
  copy,
  send_file,  // A copy that names its destination first.
  map,
  resize,
  use,  // In a way that can fail, and leaves nothing to remember.
  poll,
  select,
  epoll,

  // Processes.
  execute,
  exit,
  wait,
  send_signal,
  futex,
  sleep,
  set_limit,
  get_limit,
  draw_random,
  ask,     // For memory, a process, a right or something else that can be refused.
  resume,  // After a signal. Its result is that of whatever was interrupted.
};

}  // namespace binsmith::trace
