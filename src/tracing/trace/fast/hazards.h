// The calls that can pull the ground from under the recorder. They are seen whether or not they are selected.
#pragma once

#include <vector>

#include "runtime/recorder/interface.h"
#include "trace/calls/syscall.h"

namespace binsmith::trace {

enum class Hazard : uint8_t {
  none,
  starts_task,        // A thread, or a child that shares the memory or has a copy of it.
  changes_mappings,   // Those that its first two arguments cover.
  reads_buffer,       // The kernel cannot read veiled code either.
  reads_memory,       // Whole buffers, and perhaps past the veil.
  counts_memory,      // Ours would count too.
  sets_fault_action,  // What SIGSEGV does, which a fault of ours may reset.
  changes_view,       // Of files, process ids or time.
  confines,           // It may forbid what the recorder does, or keep us from looking.
};

struct Hazardous {
  Hazard hazard = Hazard::none;
  recorder::Test test;  // The other uses of the call are harmless.
};

Hazardous hazard_of(const Syscall& syscall);

// Whether the processor can keep code from being read while it runs.
bool can_veil();

}  // namespace binsmith::trace
