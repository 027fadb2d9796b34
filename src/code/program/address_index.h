#pragma once

#include <optional>
#include <vector>

#include "program/image.h"

namespace binsmith::program {

// Finds an address among many, when that is asked often. A binary search waits for each of its fifteen or so loads in
// turn; here a table of equal stretches of the address range leaves it one or two.
class AddressIndex {
 public:
  AddressIndex() = default;
  explicit AddressIndex(std::vector<Address> sorted_starts);

  size_t size() const { return starts_.size(); }

  // The position of the last start that is at or before the address.
  std::optional<uint32_t> find(Address address) const {
    if (starts_.empty() || address < starts_.front()) return std::nullopt;
    const size_t stretch = std::min<size_t>((address - starts_.front()) >> shift_, last_before_.size() - 2);
    const uint32_t first = last_before_[stretch];
    const std::span later = std::span(starts_).subspan(first + 1, last_before_[stretch + 1] - first);
    const Address* start = last_at_or_before(later, address, std::identity());
    return start == nullptr ? first : static_cast<uint32_t>(start - starts_.data());
  }

 private:
  std::vector<Address> starts_;
  std::vector<uint32_t> last_before_;  // For each stretch and for the end, the last start in an earlier stretch, or 0.
  unsigned shift_ = 0;                 // A stretch has 1 << shift_ addresses.
};

}  // namespace binsmith::program
