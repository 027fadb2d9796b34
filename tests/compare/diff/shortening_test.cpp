// A value that is shortened keeps the parts that differ.
#include <fmt/core.h>
#include <rapidcheck.h>

#include <random>

#include "base/text.h"
#include "diff/evidence/places.h"
#include "diff/evidence/proofs.h"
#include "diff/evidence/shorten.h"
#include "support/workspace.h"

namespace binsmith::test {
namespace {

using testing::AllOf;
using testing::EndsWith;
using testing::StartsWith;

std::string random_passage(std::mt19937& random, size_t count) {
  static const std::vector<std::string> words = {"tide", "harbour", "1.5",  "/", " ", " ", ", ",
                                                 "; ",   ": ",      "潮汐", "é", "(", ")", "\""};
  std::string text;
  for (; count > 0; --count) text += words[random() % words.size()];
  return text;
}

TEST(Places, TurnOneTextIntoTheOtherAndCutNoCharacter) {
  EXPECT_TRUE(rc::check([](unsigned seed) {
    std::mt19937 random(seed);
    std::string a;
    std::string b;
    for (size_t count = random() % 8; count > 0; --count) {
      const std::string same = random_passage(random, random() % 2 == 0 ? random() % 4 : random() % 900);
      a += same + random_passage(random, random() % 4);
      b += same + random_passage(random, random() % 4);
    }
    std::string made;
    size_t copied = 0;
    for (const diff::Edit& place : diff::changed_places({a, b}, Budget())) {
      RC_ASSERT(place.a.begin > copied || made.empty());
      const std::string part(diff::part_of_text(b, place.b));
      RC_ASSERT(valid_utf8(part) == part);
      made += a.substr(copied, place.a.begin - copied);
      RC_ASSERT(made.size() == place.b.begin);
      made += part;
      copied = place.a.end;
    }
    RC_ASSERT(made + a.substr(copied) == b);
  }));
}

TEST(Shortening, AnySummaryFitsAnyWidth) {
  EXPECT_TRUE(rc::check([](unsigned seed) {
    std::mt19937 random(seed);
    std::string summary = random_passage(random, random() % 30);
    for (size_t count = random() % 5; count > 0; --count) summary += " → " + random_passage(random, random() % 60);
    for (size_t width = 1; width < 150; width += 1 + random() % 5) {
      const std::string text = diff::shorten_summary(summary, width);
      RC_ASSERT(character_count(text) <= width);
      RC_ASSERT(valid_utf8(text) == text);
    }
  }));
}

TEST(Shortening, TwoChangedWordsStayWhereverTheyAre) {
  EXPECT_TRUE(rc::check([](unsigned seed) {
    std::mt19937 random(seed);
    const auto filler = [&] {
      std::string text;
      for (size_t count = random() % 3 == 0 ? 0 : random() % 200; count > 0; --count)
        text += fmt::format(" word{}", random() % 50);
      return text + ' ';
    };
    const std::array same = {filler(), filler(), filler()};
    const auto value = [&](const char* first, const char* second) {
      return fmt::format("\"{}{}{}{}{}\"", same[0], first, same[1], second, same[2]);
    };
    const std::string summary =
        "usage: " + diff::change_text({value("1.81.0", "north"), value("1.86.0", "south")}) + ", used by main";
    const std::string text = diff::shorten_summary(summary, 76);
    for (const char* part : {"usage: ", "1.81.0", "north", "1.86.0", "south", ", used by main"})
      RC_ASSERT(contains(text, part));
  }));
}

TEST(Shortening, EachOfSeveralChangesKeepsItsDifference) {
  const std::string folder = "/opt/a-rather-long/name-of-a-folder/that-both-sides/have-in-common/";
  EXPECT_THAT(diff::shorten_summary(fmt::format("first {0}one → {0}two, second {0}red → {0}blue", folder), 96),
              testing::MatchesRegex("first .*one → .*two, second .*red → .*blue"));
}

TEST(Shortening, ALongNameAndALongRemarkGiveWay) {
  const std::string text = diff::shorten_summary(
      fmt::format("{}.port: 8080 → 9090, used by {}", std::string(200, 'n'), std::string(200, 'u')), 60);
  EXPECT_THAT(text, AllOf(StartsWith("nnn"), HasSubstr(".port: 8080 → 9090, used by u"), EndsWith("…")));
}

class LongValues : public Workspace {
 protected:
  std::string summary() const { return run("COLUMNS=100 binsmith diff a b").out; }
};

TEST_F(LongValues, EachChangedLineOfAListIsShown) {
  build_pair(R"sh(cat >m.c <<END
__asm__(".ident \"a packaged compiler for this distribution, with all of the usual options for hardening, and with some more that only this distribution has, build $(pick 13.3.0-1 13.3.0-2)\"");
__asm__(".ident \"rustc version $(pick 1.81.0 1.86.0) (stable channel)\"");
END
    gcc -c m.c -o $out)sh");
  EXPECT_THAT(summary(), testing::ContainsRegex("13.3.0-1.*1.81.0.* → .*13.3.0-2.*1.86.0"));
}

TEST_F(LongValues, AStringThatDiffersAtItsEnd) {
  build_pair(R"sh(printf '\0\1%s %s\0' "$(seq -s ' ' 300)" $(pick north south) >$out)sh");
  EXPECT_THAT(summary(), testing::ContainsRegex("north.* → .*south"));
  EXPECT_THAT(run("binsmith diff a b --text -").out, HasSubstr("299 300 south\n"));
  build_pair(R"sh(echo "text = '$(seq -s ' ' 300) $(pick north south)'" >m.py
    python -c 'import py_compile, sys; py_compile.compile("m.py", sys.argv[1])' $out)sh");
  EXPECT_THAT(summary(), testing::ContainsRegex("north.* → .*south"));
}

}  // namespace
}  // namespace binsmith::test
