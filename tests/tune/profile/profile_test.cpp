#include "profile/profile.h"

#include <fmt/core.h>
#include <gtest/gtest.h>
#include <rapidcheck.h>

#include <algorithm>
#include <numeric>
#include <random>

#include "profile/file.h"

namespace binsmith::profile {
namespace {

// Random walks from the entry to a return, with every edge and block counted on the way.
Function walked_function(std::mt19937& random) {
  const auto size = static_cast<uint32_t>(1 + random() % 12);
  Function function{.address = 0x1000, .calls = random() % 20, .edges = {{outside, 0}}};
  for (uint32_t block = 0; block < size; ++block) {
    function.blocks.push_back({function.address + block, 1});
    function.edges.push_back({block, static_cast<uint32_t>(random() % size)});
    function.edges.push_back({block, block + 1 == size || random() % 3 == 0 ? outside : block + 1});
  }
  for (uint64_t call = 0; call < function.calls; ++call) {
    for (size_t way = 0;;) {
      Edge& edge = function.edges[way];
      edge.count += 1;
      if (edge.to == outside) break;
      function.blocks[edge.to].count += 1;
      way = 1 + 2 * size_t{edge.to} + (random() % 4 != 0 ? 1 : 0);
    }
  }
  return function;
}

// Forgets all but the counts of the edges off a random spanning tree.
Function off_a_tree(Function function, std::mt19937& random) {
  std::vector<size_t> order(function.edges.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::shuffle(order, random);
  std::vector<size_t> groups(function.blocks.size() + 1);
  std::iota(groups.begin(), groups.end(), 0);
  for (const size_t index : order) {
    Edge& edge = function.edges[index];
    const size_t from = groups[std::min<size_t>(edge.from, function.blocks.size())];
    const size_t to = groups[std::min<size_t>(edge.to, function.blocks.size())];
    edge.has_counter = from == to;
    if (!edge.has_counter) edge.count = 0;
    std::ranges::replace(groups, from, to);
  }
  for (Block& block : function.blocks) block.count = 0;
  function.calls = 0;
  return function;
}

bool have_same_counts(const Function& a, const Function& b) {
  return a.calls == b.calls && std::ranges::equal(a.blocks, b.blocks, {}, &Block::count, &Block::count) &&
         std::ranges::equal(a.edges, b.edges, {}, &Edge::count, &Edge::count);
}

TEST(Profile, AnySpanningTreeIsSolved) {
  EXPECT_TRUE(rc::check([](uint32_t seed) {
    std::mt19937 random(seed);
    const Function truth = walked_function(random);
    Function solved = off_a_tree(truth, random);
    solve(solved);
    RC_ASSERT(have_same_counts(solved, truth));
  }));
}

TEST(Profile, CountsThatDoNotBalanceNeverWrap) {
  EXPECT_TRUE(rc::check([](uint32_t seed) {
    std::mt19937 random(seed);
    Function function = off_a_tree(walked_function(random), random);
    for (Edge& edge : function.edges) edge.count = edge.has_counter ? random() % 100 : 0;
    solve(function);
    RC_ASSERT(std::ranges::max(function.edges, {}, &Edge::count).count < uint64_t{1} << 32);
  }));
}

class StoredProfile : public testing::TestWithParam<int> {};

TEST_P(StoredProfile, StillOpens) {
  const Profile profile = read_profile(fmt::format("tests/samples/profile-{}", GetParam()));
  EXPECT_EQ(profile.program_name, "sample");
  EXPECT_EQ(profile.runs, 1U);
  const auto counted = std::ranges::find(profile.functions, 100U, &Function::calls);
  const auto twice = std::ranges::find(profile.functions, 50U, &Function::calls);
  ASSERT_TRUE(counted != profile.functions.end() && twice != profile.functions.end());
  ASSERT_EQ(counted->call_sites.size(), 1U);
  EXPECT_EQ(counted->call_sites[0].targets, (std::vector<std::pair<Address, uint64_t>>{{twice->address, 50}}));
  EXPECT_TRUE(have_same_counts(*parse_profile(profile_bytes(profile)).find(counted->address), *counted));
  EXPECT_EQ(counted->print.blocks.empty(), GetParam() == 1);
}

INSTANTIATE_TEST_SUITE_P(Profile, StoredProfile, testing::Values(1, 2));

}  // namespace
}  // namespace binsmith::profile
