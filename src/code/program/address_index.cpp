#include "program/address_index.h"

#include <bit>

namespace binsmith::program {

AddressIndex::AddressIndex(std::vector<Address> sorted_starts) : starts_(std::move(sorted_starts)) {
  if (starts_.empty()) return;
  const uint64_t range = starts_.back() - starts_.front();
  shift_ = static_cast<unsigned>(std::bit_width(range / starts_.size() / 2));
  last_before_.resize((range >> shift_) + 2);
  uint32_t last = 0;
  for (size_t stretch = 1; stretch < last_before_.size(); ++stretch) {
    while (last + 1 < starts_.size() && (starts_[last + 1] - starts_.front()) >> shift_ < stretch) ++last;
    last_before_[stretch] = last;
  }
}

}  // namespace binsmith::program
