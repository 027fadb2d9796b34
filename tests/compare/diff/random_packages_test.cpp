// Holds the verdict against what happens when both sides are installed and run. PACKAGE_SEED=7 gives other packages,
// and PACKAGE_ROUNDS=10 ten times as many.
#include <fmt/core.h>

#include "base/text.h"
#include "support/workspace.h"

namespace binsmith::test {
namespace {

class RandomPackages : public Workspace, public testing::WithParamInterface<std::string> {};

TEST_P(RandomPackages, AreEquivalentOnlyIfTheyBehaveAlike) {
  const std::string pairs = sh(fmt::format(
      "python $project/tests/compare/diff/random_packages.py {} ${{PACKAGE_SEED:-1}} $((27 * ${{PACKAGE_ROUNDS:-1}}))",
      GetParam()));
  int unlike = 0;
  int alike = 0;
  std::vector<std::string_view> missed;
  for (const std::string_view pair : split(pairs, "\n")) {
    const std::vector<std::string_view> words = split(pair, " ");
    const bool is_harmless = words.at(2) == "harmless";
    const bool is_alike = words.at(3) == "alike";
    const Report report = diff(fmt::format("{} {}", words.at(0), words.at(1)));
    SCOPED_TRACE(fmt::format("{}\n{}", pair, report.lines()));
    EXPECT_TRUE(report.is_complete());
    EXPECT_TRUE(is_alike || !is_harmless);
    const bool is_different = report.verdict() == "different";
    EXPECT_TRUE(is_alike || is_different) << "a wrong equivalent";
    EXPECT_FALSE(is_harmless && is_different) << "only harmless changes were made";
    ++(is_alike ? alike : unlike);
    if (is_alike && is_different) missed.push_back(pair);
  }
  EXPECT_GT(unlike, 0);
  // A risky change that happens to do no harm may be past proof, but not often.
  EXPECT_LE(static_cast<int>(missed.size()), alike / 5) << testing::PrintToString(missed);
  fmt::print("{} behave differently; of {} that behave alike, {} are called different\n", unlike, alike, missed.size());
}

INSTANTIATE_TEST_SUITE_P(Kinds, RandomPackages, testing::Values("tar", "deb", "zip", "library"),
                         [](const auto& kind) { return kind.param; });

}  // namespace
}  // namespace binsmith::test
