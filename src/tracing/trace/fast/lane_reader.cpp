#include "trace/fast/lane_reader.h"

#include <algorithm>
#include <atomic>
#include <cstring>
#include <utility>

namespace binsmith::trace {
namespace {

using recorder::Header;
constexpr uint64_t half_size = recorder::Lane::half_size;

uint64_t next_half(uint64_t position) { return (position / half_size + 1) * half_size; }

size_t body_size(const Header& header) {
  return header.kind == Header::Kind::entry ? sizeof(recorder::EntryBody) : sizeof(recorder::ReturnBody);
}

}  // namespace

std::optional<uint64_t> LaneReader::next_time() {
  if (position_ == end_of_half_) position_ = next_half(std::exchange(end_of_half_, UINT64_MAX));
  // The thread writes to the line that holds the head, so each look at it may cost both of us a miss.
  if (position_ >= head_) head_ = std::atomic_ref(lane_->head).load(std::memory_order_acquire);
  if (position_ >= head_) return {};
  const uint64_t room = std::min({head_, end_of_half_, next_half(position_)}) - position_;
  if (room >= sizeof next_) {
    std::memcpy(&next_, lane_->at(position_), sizeof next_);
    if (next_.size >= sizeof next_ + body_size(next_) && next_.size <= room) return next_.time;
  }
  position_ = head_;
  end_of_half_ = UINT64_MAX;
  return {};
}

LaneReader::Record LaneReader::take(Snapshot& snapshot) {
  Bytes rest = Bytes(lane_->at(position_), next_.size).substr(sizeof next_);
  position_ += next_.size;
  Record record{.header = next_};
  if (next_.kind == Header::Kind::entry) {
    std::memcpy(&record.entry, rest.data(), sizeof record.entry);
    snapshot.clear();
  } else {
    std::memcpy(&record.return_, rest.data(), sizeof record.return_);
  }
  rest.remove_prefix(body_size(next_));
  for (recorder::Copy copy{}; rest.size() >= sizeof copy;) {
    std::memcpy(&copy, rest.data(), sizeof copy);
    const Bytes bytes = rest.substr(sizeof copy, copy.size);
    copy.is_target != 0 ? snapshot.add_target(static_cast<int>(copy.place), bytes)
                        : snapshot.add_memory(copy.place, bytes);
    rest = clamped(rest, sizeof copy + (bytes.size() + 7) / 8 * 8);
  }
  return record;
}

void LaneReader::turn() {
  end_of_half_ = lane_->head;
  lane_->head = next_half(end_of_half_);
}

void LaneReader::take_back_entry() {
  const uint64_t entry = lane_->entry_at;
  if (entry < position_ || entry >= lane_->head || next_half(entry) - entry < sizeof(Header)) return;
  Header header{};
  std::memcpy(&header, lane_->at(entry), sizeof header);
  if (entry + header.size == lane_->head) head_ = lane_->head = entry;
}

}  // namespace binsmith::trace
