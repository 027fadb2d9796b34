// What a tracer is to show, and by which means.
#pragma once

#include "trace/calls/style.h"
#include "trace/live/selection.h"

namespace binsmith::trace {

struct Watch {
  Selection selection;
  Style style;
  bool follows_children = false;
  bool uses_kernel_filter = false;  // Needs `follows_children`, as they inherit it.
  bool uses_recorder = false;       // Needs the filter, and what can_record() asks for.
  // A thread with a filter of its own has every call reported, and one that kills it as a signal. Needs seccomp and
  // prctl to be selected.
  bool shows_seccomp_kills = false;
  bool kills_on_exit = false;
  bool detaches_at_exec = false;  // But for the command's own. Not under the filter.
  bool wants_text = true;
  bool wants_actions = false;
  size_t stack_frames = 0;  // How many to give for each event.
  bool wants_source_lines = false;
  bool wants_namespaces = false;  // As the note of a call that enters some.
  bool wants_system_time = false;

  // A recorded call with one of these gives its descriptors without their targets, which cost more than the call.
  std::vector<Verb> verbs_without_targets;

  // The rest say where a thread must stop though it could record. The log goes where its own output does:
  bool shares_output = false;

  // It makes one of these calls:
  std::vector<std::string_view> held_calls;

  // If there are any, it has opened a file to read whose name is not one of them. "^/usr/" is a start and "$.h" an end.
  std::vector<std::string_view> dull_names;
};

}  // namespace binsmith::trace
