// The recorder as it is put into each process: its code, and the plan that tells it what to do with each call.
#pragma once

#include <string>

#include "runtime/recorder/interface.h"
#include "trace/live/watch.h"

namespace binsmith::trace {

// Where it lies. It is the same in every process, as the kernel filter cannot be changed.
uint64_t recorder_address();

// Whether a recorder can show all that `watch` asks for.
bool can_record(const Watch& watch);

class RecorderProgram {
 public:
  explicit RecorderProgram(const Watch& watch);

  Bytes bytes() const { return bytes_; }
  const recorder::Directory& directory() const { return directory_; }

  // Whether the recorder would take on this call, for these arguments or for any.
  bool takes(uint64_t number, const Registers& arguments) const;
  bool may_take(uint64_t number) const;

 private:
  std::string bytes_;
  recorder::Directory directory_{};
  recorder::Plan plan_{};
};

}  // namespace binsmith::trace
