// The items of JSON arrays are aligned.
#include <fmt/core.h>
#include <rapidcheck.h>

#include <random>

#include "diff/evidence/json_changes.h"
#include "diff/evidence/json_items.h"
#include "support/workspace.h"

namespace binsmith::test {
namespace {

class JsonArrays : public Workspace {
 protected:
  // Of the only finding.
  std::string summary_of(const std::string& a, const std::string& b) const {
    write("a", a);
    write("b", b);
    const Report report = diff("a b");
    EXPECT_TRUE(is_different(report, {"text"}));
    EXPECT_EQ(report.json["findings"].items.size(), 1U) << report.lines();
    return report.json["findings"].items.at(0)["summary"].text;
  }
};

TEST_F(JsonArrays, ItemsAreRemovedAndAddedAtAnyDepth) {
  EXPECT_EQ(summary_of(R"({"l":[{"n":"a"},{"n":"b"},{"n":"c"}]})", R"({"l":[{"n":"b"},{"n":"c"}]})"),
            R"(l[0] removed: {"n":"a"})");
  EXPECT_EQ(summary_of(R"([{"l":[[1,2],[2,1]]}])", R"([{"l":[[1,2],[5],[6],[2,1]]}])"), "[0].l[1..2] added: [5], [6]");
  EXPECT_EQ(summary_of(R"(["a","b","c","d","e"])", R"(["b","c","d","e","f"])"), R"([0] removed: "a", [4] added: "f")");
}

TEST_F(JsonArrays, EditedItemsFindEachOtherThoughAllChanged) {
  EXPECT_EQ(summary_of(R"([{"at":0,"n":"ash"},{"at":1,"n":"elm"},{"at":2,"n":"oak"}])",
                       R"([{"at":0,"n":"elm"},{"at":1,"n":"oak"}])"),
            R"([0] removed: {"at":0,"n":"ash"}, [1].at 1 → 0, [2].at 2 → 1)");
  EXPECT_EQ(summary_of(R"(["zlib 1.2","openssl 3.0.1"])", R"(["openssl 3.0.2"])"),
            R"([0] removed: "zlib 1.2", [1] "openssl 3.0.1" → "openssl 3.0.2")");
}

TEST_F(JsonArrays, AMoveIsNamedAndStaysSubstantive) {
  EXPECT_EQ(summary_of(R"(["a","b","c","d"])", R"(["b","c","d","a"])"),
            R"(the same items in another order; [0] moved to [3]: "a")");
  EXPECT_EQ(diff("a b").suspects(), Causes{"unsorted"});
  EXPECT_EQ(summary_of(R"(["a","b","c","d"])", R"(["b","c","a"])"), R"([0] moved to [2]: "a", [3] removed: "d")");
  EXPECT_EQ(diff("a b").suspects(), Causes{});
}

TEST_F(JsonArrays, NumbersThatChangeInPlaceHaveNotMoved) {
  EXPECT_EQ(summary_of("[3,4]", "[4,3]"), "[0] 3 → 4, [1] 4 → 3");
  EXPECT_EQ(summary_of("[0,0,0,0,0,0,0,0]", "[0,1,0,0,0,0,2,0]"), "[1] 0 → 1, [6] 0 → 2");
}

TEST_F(JsonArrays, AListOfMegabytesIsAligned) {
  const auto list = [](int first, int version) {
    std::string text;
    for (int index = first; index < 60'000; ++index) text += fmt::format(R"({{"name":"p{}","v":{}}},)", index, version);
    return "[" + text + "0]";
  };
  EXPECT_EQ(summary_of(list(0, 1), list(1, 2)),
            R"([0] removed: {"name":"p0","v":1}, [1].v 1 → 2, [2].v 1 → 2, [3].v 1 → 2 and 59,996 more)");
}

Json random_value(std::mt19937& random, unsigned depth) {
  const auto kind = static_cast<Json::Kind>(random() % (depth == 0 ? 2 : 4));
  if (kind == Json::Kind::literal || kind == Json::Kind::string) return {kind, "", std::to_string(random() % 6)};
  Json value{kind};
  for (size_t count = random() % 8; count > 0; --count)
    value.items.emplace_back(random_value(random, depth - 1)).key =
        kind == Json::Kind::object ? std::to_string(count) : "";
  return value;
}

TEST(JsonItems, EachIsPairedOnceAndNoChangeIsLost) {
  EXPECT_TRUE(rc::check([](unsigned seed) {
    std::mt19937 random(seed);
    Json a{Json::Kind::array};
    for (size_t count = 4 + random() % 30; count > 0; --count) a.items.push_back(random_value(random, 2));
    Json b = a;
    const auto any_item = [&] { return b.items.begin() + static_cast<ptrdiff_t>(random() % b.items.size()); };
    for (size_t count = random() % 4; count > 0; --count) {
      switch (random() % 4) {
        case 0: b.items.erase(any_item()); break;
        case 1: b.items.insert(any_item(), random_value(random, 2)); break;
        case 2: std::iter_swap(any_item(), any_item()); break;
        default: *any_item() = random_value(random, 2);
      }
    }
    diff::Both<std::multiset<size_t>> seen;
    size_t next_in_b = 0;
    for (const auto& [indexes, is_moved] : diff::pair_items({&a, &b}, Budget())) {
      if (indexes.a != diff::ItemPair::absent) seen.a.insert(indexes.a);
      if (indexes.b == diff::ItemPair::absent) continue;
      seen.b.insert(indexes.b);
      if (is_moved || indexes.a == diff::ItemPair::absent) continue;
      RC_ASSERT(indexes.b >= next_in_b);
      next_in_b = indexes.b;
    }
    RC_ASSERT(seen.a.size() == a.items.size() && seen.b.size() == b.items.size());
    for (size_t index = 0; index < b.items.size(); ++index) RC_ASSERT(seen.b.count(index) == 1U);
    const diff::JsonChanges changes = diff::json_changes({&a, &b}, Budget());
    RC_ASSERT((changes.edits.empty() && changes.shuffles.empty()) == (a.spelled() == b.spelled()));
  }));
}

}  // namespace
}  // namespace binsmith::test
