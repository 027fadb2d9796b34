// What must hold of every row in the tables of kinds and causes.
#include <random>

#include "base/text.h"
#include "diff/kinds/table.h"
#include "support/in_process.h"
#include "support/workspace.h"

namespace binsmith::test {
namespace {

class FileKinds : public Workspace {
 protected:
  // Up to `most` places, and no more than two from any run of zeros.
  static std::vector<size_t> places_in(const std::string& bytes, size_t most) {
    std::vector<size_t> places;
    for (size_t at = 0; at < bytes.size(); ++at) {
      if (at == 0 || clamped(bytes, at - 1, 3) != Bytes("\0\0\0", 3)) places.push_back(at);
    }
    std::ranges::shuffle(places, std::mt19937(1));
    places.resize(std::min(places.size(), most));
    return places;
  }
};

// A byte that only the last guard notices would go unseen beside any harmless change, which satisfies that guard.
TEST_F(FileKinds, EachHasSeedsAndShowsTheirEveryByteIfItClaimsTo) {
  sh("$project/fuzz/make-seeds seeds formats");
  const size_t most_places = parse_number(sh("echo -n ${BYTES_PER_SEED:-200}")).value();
  const bool has_nvcc = run("command -v nvcc").status == 0;
  for (const diff::FileKind& kind : diff::file_kinds()) {
    if (kind.id == "fatbin" && !has_nvcc) continue;
    const std::string seeds = sh(fmt::format("ls seeds/{}/*", kind.id));
    for (const std::string_view name : split(seeds, "\n")) {
      const std::string seed = read(std::string(name));
      for (const size_t at : places_in(seed, most_places)) {
        std::string changed = seed;
        changed[at] = static_cast<char>(changed[at] ^ (1 << at % 8));
        const RootCauses causes = root_causes(seed, changed);
        if (kind.shows_every_byte) {
          EXPECT_FALSE(causes.empty() || causes.needed_last_guard) << name << " hides the byte at " << at;
        } else {
          EXPECT_FALSE(causes.is_equivalent) << name << " at " << at;
        }
      }
    }
  }
}

TEST_F(FileKinds, TheManualListsEach) {
  const std::string manual = sh("cat $project/docs/diff-formats.md");
  for (const diff::FileKind& kind : diff::file_kinds())
    EXPECT_THAT(manual, HasSubstr(fmt::format("\n| {} |", kind.title)));
}

// The manual has one table for each standing, in the order of the standings.
TEST_F(FileKinds, TheManualPutsEachCauseUnderItsStanding) {
  const std::string manual = sh("sed -n '/^## Causes/,/^## Limits/p' $project/docs/diff.md");
  const size_t incidental = manual.find("\nIncidental causes");
  ASSERT_NE(incidental, std::string::npos);
  for (const diff::CauseInfo& cause : diff::all_causes()) {
    const size_t at = manual.find(fmt::format("`{}`", cause.name));
    if (cause.standing == diff::Standing::substantive) {
      EXPECT_LT(at, incidental) << cause.name;
    } else if (cause.standing != diff::Standing::set_aside && cause.standing != diff::Standing::consequence) {
      EXPECT_TRUE(at > incidental && at != std::string::npos) << cause.name;
    }
  }
}

}  // namespace
}  // namespace binsmith::test
