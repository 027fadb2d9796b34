#include "trace/fast/shared_part.h"

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/mman.h>
#include <sys/syscall.h>

#include <algorithm>

#include "base/descriptor.h"

namespace binsmith::trace {
namespace {

using recorder::Lane;

constexpr size_t offset_of_lane(size_t index) { return recorder::first_lane_offset + index * sizeof(Lane); }
constexpr size_t size_with_lanes(size_t count) { return (offset_of_lane(count) + 0xffff) & ~size_t{0xffff}; }
constexpr size_t largest_shared_part = size_with_lanes(SharedPart::most_lanes);

}  // namespace

// The process makes the file, as it may have no way to open one of ours. Only the pages that are touched take memory.
std::unique_ptr<SharedPart> SharedPart::make(Errands& errands) {
  const int64_t theirs = errands.run(recorder::Errand::share, {size_with_lanes(1)});
  if (theirs < 0) return nullptr;
  const Descriptor file(open(fmt::format("/proc/{}/fd/{}", errands.thread(), theirs).c_str(), O_RDWR | O_CLOEXEC));
  errands.call(SYS_close, static_cast<uint64_t>(theirs));
  if (ftruncate(file.get(), largest_shared_part) != 0 || fcntl(file.get(), F_ADD_SEALS, F_SEAL_SHRINK) != 0)
    return nullptr;
  void* memory = mmap(nullptr, largest_shared_part, PROT_READ | PROT_WRITE, MAP_SHARED, file.get(), 0);
  if (memory == MAP_FAILED) return nullptr;
  std::unique_ptr<SharedPart> part(new SharedPart(static_cast<char*>(memory)));
  part->control().only_lane = RECORDER_SHARED + offset_of_lane(0);
  return part;
}

SharedPart::~SharedPart() { munmap(memory_, largest_shared_part); }

recorder::Control::Range SharedPart::whole_range() {
  return {recorder_address(), recorder_address() + RECORDER_SHARED + largest_shared_part};
}

bool SharedPart::holds_stack(uint64_t stack_pointer) {
  return stack_pointer >= whole_range().start && stack_pointer < whole_range().end;
}

bool SharedPart::is_in_recorder(uint64_t pc, uint64_t stack_pointer) {
  return pc - recorder_address() < recorder::plan_offset || holds_stack(stack_pointer);
}

Lane& SharedPart::lane(size_t index) const { return *reinterpret_cast<Lane*>(memory_ + offset_of_lane(index)); }

void SharedPart::expect_threads() {
  control().only_lane = 0;
  free_ = {0};
}

recorder::Control::Seat* SharedPart::seat_of(Tid id, Tid row) const {
  auto& seats = control().seats[static_cast<uint8_t>(row)];
  auto* found = std::ranges::find(seats, static_cast<uint32_t>(id), &recorder::Control::Seat::thread);
  return found != std::end(seats) ? found : nullptr;
}

Lane* SharedPart::seat(Tid id) {
  recorder::Control::Seat* seat = seat_of(0, id);
  // A thread that has ended keeps its seat until we hear of that, and its id may be in use again before.
  if (seat == nullptr || free_.empty() || seat_of(id, id) != nullptr) return nullptr;
  const size_t index = free_.back();
  free_.pop_back();
  seated_[index] = id;
  *seat = {static_cast<uint32_t>(id), static_cast<uint32_t>(RECORDER_SHARED + offset_of_lane(index))};
  return &lane(index);
}

void SharedPart::unseat(const Lane& lane) {
  const auto index = static_cast<size_t>(&lane - &first_lane());
  if (seated_[index] == 0) return;
  if (recorder::Control::Seat* seat = seat_of(seated_[index], seated_[index])) seat->thread = 0;
  seated_[index] = 0;
  free_.push_back(index);
}

void SharedPart::grow(Errands& errands) {
  const size_t count = seated_.size(), more = std::min(4 * count, most_lanes);
  const uint64_t start = recorder_address() + RECORDER_SHARED;
  can_grow_ = more > count && errands.call(SYS_mremap, start, size_with_lanes(count), size_with_lanes(more)) > 0;
  if (!can_grow_) return;
  seated_.resize(more);
  for (size_t index = more; index-- > count;) free_.push_back(index);
}

void SharedPart::unmap_lanes(Errands& errands) {
  if (!std::exchange(has_lanes_, false)) return;
  errands.call(SYS_mremap, recorder_address() + RECORDER_SHARED, size_with_lanes(seated_.size()), size_with_lanes(0));
}

}  // namespace binsmith::trace
