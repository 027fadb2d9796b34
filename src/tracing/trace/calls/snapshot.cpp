#include "trace/calls/snapshot.h"

#include <algorithm>

namespace binsmith::trace {

void Snapshot::clear() {
  bytes_.clear();
  memory_.clear();
  targets_.clear();
}

Snapshot::Piece Snapshot::keep(uint64_t place, Bytes bytes) {
  bytes_.append(bytes);
  return {place, bytes_.size() - bytes.size(), bytes.size()};
}

// Pieces may overlap, as when two arguments are one buffer, so a read goes on through as many as it takes.
size_t Snapshot::read(uint64_t address, std::span<char> to) const {
  size_t done = 0;
  while (done < to.size()) {
    const auto piece = std::find_if(memory_.rbegin(), memory_.rend(),
                                    [&](const Piece& each) { return address + done - each.place < each.size; });
    if (piece == memory_.rend()) break;
    const size_t skipped = address + done - piece->place;
    done += bytes_.copy(&to[done], std::min(to.size() - done, piece->size - skipped), piece->offset + skipped);
  }
  return done;
}

Bytes Snapshot::target_of(int descriptor) const {
  const auto piece = std::find_if(targets_.rbegin(), targets_.rend(),
                                  [&](const Piece& each) { return each.place == static_cast<uint32_t>(descriptor); });
  return piece != targets_.rend() ? Bytes(bytes_).substr(piece->offset, piece->size) : Bytes();
}

}  // namespace binsmith::trace
