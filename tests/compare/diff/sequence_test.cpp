#include "diff/evidence/sequence.h"

#include <gtest/gtest.h>
#include <rapidcheck.h>

#include <algorithm>
#include <random>

namespace binsmith::diff {
namespace {

using Items = std::vector<std::string>;

std::vector<Edit> edits_between(const Items& a, const Items& b) {
  const std::vector<std::string_view> a_views(a.begin(), a.end());
  const std::vector<std::string_view> b_views(b.begin(), b.end());
  return diff_sequences({a_views, b_views}, Budget());
}

Items applied(const std::vector<Edit>& edits, const Items& a, const Items& b) {
  Items result;
  size_t copied = 0;
  for (const Edit& edit : edits) {
    for (; copied < edit.a.begin; ++copied) result.push_back(a.at(copied));
    if (result.size() != edit.b.begin) return {"the edit's two sides are out of step"};
    for (size_t at = edit.b.begin; at < edit.b.end; ++at) result.push_back(b.at(at));
    copied = edit.a.end;
  }
  for (; copied < a.size(); ++copied) result.push_back(a.at(copied));
  return result;
}

size_t cost(const std::vector<Edit>& edits) {
  size_t items = 0;
  for (const Edit& edit : edits) items += edit.a.size() + edit.b.size();
  return items;
}

Items random_items(size_t count, size_t alphabet, unsigned seed) {
  std::mt19937 random(seed);
  Items items(count);
  for (std::string& item : items) item = std::to_string(random() % alphabet);
  return items;
}

TEST(Sequence, EditsTurnOneIntoTheOther) {
  EXPECT_TRUE(rc::check([](unsigned seed) {
    const auto alphabet = *rc::gen::element<size_t>(1, 2, 5, 50, 5000);
    const Items a = random_items(*rc::gen::inRange<size_t>(0, 700), alphabet, seed);
    const Items b = random_items(*rc::gen::inRange<size_t>(0, 700), alphabet, seed + 1);
    RC_ASSERT(applied(edits_between(a, b), a, b) == b);
  }));
}

TEST(Sequence, AFewDeletionsAmongRepeatedItemsAreFoundExactly) {
  EXPECT_TRUE(rc::check([](unsigned seed) {
    const Items a = random_items(1000, 3, seed);
    Items b = a;
    const auto deletions = *rc::gen::inRange<size_t>(0, 40);
    std::mt19937 random(seed);
    for (size_t done = 0; done < deletions; ++done) b.erase(b.begin() + static_cast<ptrdiff_t>(random() % b.size()));
    RC_ASSERT(cost(edits_between(a, b)) == deletions);
  }));
}

TEST(Sequence, AMovedBlockCostsItsOwnLength) {
  Items a(10'000);
  for (size_t at = 0; at < a.size(); ++at) a[at] = std::to_string(at);
  Items b = a;
  std::rotate(b.begin() + 100, b.begin() + 600, b.begin() + 9000);
  EXPECT_EQ(cost(edits_between(a, b)), 2 * 500U);
}

}  // namespace
}  // namespace binsmith::diff
