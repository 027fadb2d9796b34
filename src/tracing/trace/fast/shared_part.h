// The memory that the tracer shares with one address space: the recorder's controls, and a lane for each thread.
#pragma once

#include <memory>
#include <vector>

#include "trace/fast/errands.h"

namespace binsmith::trace {

class SharedPart {
 public:
  static constexpr size_t most_lanes = 1024;

  // Null if the process or we are short of descriptors or memory.
  static std::unique_ptr<SharedPart> make(Errands& errands);

  SharedPart(const SharedPart&) = delete;
  SharedPart& operator=(const SharedPart&) = delete;
  ~SharedPart();

  // The addresses that the recorder takes in a process, or may come to.
  static recorder::Control::Range whole_range();

  // The recorder also calls the vDSO, and is then known by its stack.
  static bool holds_stack(uint64_t stack_pointer);
  static bool is_in_recorder(uint64_t pc, uint64_t stack_pointer);

  recorder::Control& control() const { return *reinterpret_cast<recorder::Control*>(memory_); }

  // Until this is called, whichever thread runs uses the first lane.
  void expect_threads();
  recorder::Lane& first_lane() const { return lane(0); }

  // `id` is what the thread gets from gettid. Null if no lane is free, or its row of seats is full.
  recorder::Lane* seat(Tid id);
  void unseat(const recorder::Lane& lane);

  bool can_grow() const { return free_.empty() && can_grow_; }
  void grow(Errands& errands);

  // Only from the process. We can still read them.
  void unmap_lanes(Errands& errands);

 private:
  explicit SharedPart(char* memory) : memory_(memory) {}

  recorder::Lane& lane(size_t index) const;
  recorder::Control::Seat* seat_of(Tid id, Tid row) const;

  char* memory_;
  std::vector<Tid> seated_ = {0};  // In each lane that the process has mapped.
  std::vector<size_t> free_;
  bool can_grow_ = true;
  bool has_lanes_ = true;
};

}  // namespace binsmith::trace
