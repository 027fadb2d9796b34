// Keeps our kernel filter from showing, and from getting in the way of one that the program installs.
//
// A filter that refuses a call outranks one that stops it, so we would never hear of the calls that matter most. A
// thread with a filter of its own therefore stops at every entry, which comes before any filter.
#pragma once

#include <utility>

#include "trace/calls/call.h"

namespace binsmith::trace {

// A thread's children inherit it.
class OwnFilter {
 public:
  static bool is_installed_by(const Syscall& syscall, const Registers& registers);

  // At a stop by a filter, which may be the program's.
  void enter(Tid thread, const Syscall& syscall, const Registers& registers, bool is_programs_stop);

  bool exists() const { return exists_; }

  // True once, if it is being installed for all threads of the process.
  bool take_need_to_spread() { return std::exchange(spreads_, false); }

 private:
  bool exists_ = false;
  bool spreads_ = false;
  bool gave_up_privileges_ = false;
};

}  // namespace binsmith::trace
