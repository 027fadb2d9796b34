#include "program/address_index.h"

#include <gtest/gtest.h>
#include <rapidcheck.h>

#include <algorithm>

namespace binsmith::program {
namespace {

TEST(AddressIndex, AgreesWithABinarySearch) {
  EXPECT_TRUE(rc::check([](std::vector<Address> starts, const std::vector<uint8_t>& crowded, Address other) {
    // A few far apart, and many close together with repeats, as in a file with distant sections.
    starts.resize(std::min(starts.size(), *rc::gen::inRange<size_t>(0, 4)));
    for (const uint8_t offset : crowded) starts.push_back(other + offset);
    std::ranges::sort(starts);
    const AddressIndex index(starts);

    std::vector<Address> asked = {0, other, UINT64_MAX};
    for (const Address start : starts) asked.insert(asked.end(), {start - 1, start, start + 1});
    for (const Address address : asked) {
      const auto count = std::ranges::upper_bound(starts, address) - starts.begin();
      const std::optional<uint32_t> found = index.find(address);
      RC_ASSERT((found ? int64_t{*found} : -1) == count - 1);
    }
  }));
}

TEST(AddressIndex, SpansTheWholeAddressSpace) {
  const AddressIndex index({0, UINT64_MAX});
  EXPECT_EQ(index.find(UINT64_MAX - 1), 0U);
  EXPECT_EQ(index.find(UINT64_MAX), 1U);
}

}  // namespace
}  // namespace binsmith::program
