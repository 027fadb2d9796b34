// Reads one thread's records. The process can write anything there, so nothing in them is trusted.
#pragma once

#include <optional>

#include "runtime/recorder/interface.h"
#include "trace/calls/snapshot.h"

namespace binsmith::trace {

class LaneReader {
 public:
  struct Record {
    recorder::Header header;
    union {
      recorder::EntryBody entry;
      recorder::ReturnBody return_;
    };
  };

  // The thread must not be using it.
  explicit LaneReader(recorder::Lane& lane) : lane_(&lane) { lane.head = lane.entry_at = 0; }

  recorder::Lane& lane() const { return *lane_; }

  // That of the next record, if there is one.
  std::optional<uint64_t> next_time();

  // Only once next_time() has found one. An entry's copies replace those in `snapshot`, and a return's add to them.
  Record take(Snapshot& snapshot);

  // The rest is for a stopped thread. This has it go on in the other half, which must have been read.
  void turn();

  // Forgets the last record if it is an entry that has not been read.
  void take_back_entry();

 private:
  recorder::Lane* lane_;
  uint64_t position_ = 0;
  uint64_t end_of_half_ = UINT64_MAX;
  uint64_t head_ = 0;  // As it last was.
  recorder::Header next_{};
};

}  // namespace binsmith::trace
