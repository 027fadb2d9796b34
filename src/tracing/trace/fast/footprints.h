// What the recorder must copy, so that a call can be decoded after its thread has gone on.
#pragma once

#include <optional>
#include <vector>

#include "runtime/recorder/interface.h"
#include "trace/live/watch.h"

namespace binsmith::trace {

struct Footprint {
  recorder::Test test;  // For fcntl and its like, which use of the call this is about.
  std::vector<recorder::Piece> at_entry;
  std::vector<recorder::Piece> at_return;
  recorder::Rule::Check check = recorder::Rule::Check::none;
};

// The first whose test holds applies. A use that has none cannot be recorded.
std::vector<Footprint> footprints_of(const Syscall& syscall, const Watch& watch);

}  // namespace binsmith::trace
