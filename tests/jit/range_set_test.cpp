#include "jit/ir/range_set.h"

#include <gtest/gtest.h>

#include <random>

namespace binsmith::test {
namespace {

TEST(JitRangeSet, HoldsExactlyTheBytesThatWereAddedAndNotRemoved) {
  constexpr uint64_t start = 0x7000'0123, room = 30'000;
  std::mt19937 random(1);
  jit::RangeSet set;
  std::vector<bool> wanted(2 * room);
  for (int round = 0; round < 300; ++round) {
    const uint64_t at = random() % room, size = random() % (round % 4 == 0 ? room : 300);
    const bool adds = random() % 2 == 0;
    adds ? set.insert({start + at, start + at + size}) : set.erase({start + at, start + at + size});
    for (uint64_t byte = at; byte < at + size; ++byte) wanted[byte] = adds;
    for (const uint64_t byte : {at, at + size, at + size / 2, random() % room}) {
      ASSERT_EQ(set.contains(start + byte, 1), wanted[byte]) << round;
      ASSERT_TRUE(!set.contains(start + byte, 2) || (wanted[byte] && wanted[byte + 1])) << round;
    }
  }
  for (uint64_t byte = 0; byte < wanted.size(); ++byte) ASSERT_EQ(set.contains(start + byte, 1), wanted[byte]);
}

}  // namespace
}  // namespace binsmith::test
