// What must hold of every row in the tables of kinds and causes.
#include <random>

#include "base/text.h"
#include "diff/kinds/table.h"
#include "elf/file.h"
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

  // Some fields of an ELF file, which may be within an archive, say only where to find what is compared.
  static bool only_locates(Bytes seed, size_t at) {
    const size_t start = seed.rfind("\177ELF", at);
    if (start == Bytes::npos) return false;
    const elf::File file(seed.substr(start));
    const size_t word = file.is_64_bit() ? 8 : 4;
    const size_t entry_size = 16 + 6 * word;
    const uint64_t table = file.reader(file.bytes(), "header").seek(24 + 2 * word).word(word == 8);
    at -= start;
    const bool locates_segments = at / word == 24 / word + 1 || at / 2 == (30 + 3 * word) / 2;  // e_phoff, e_phentsize
    if (at < table) return locates_segments && file.segments().empty();
    if (at >= table + file.sections().size() * entry_size) return false;
    const size_t field = (at - table) % entry_size;
    const bool is_empty = file.sections()[(at - table) / entry_size].size == 0;
    return field < 4 || (field - 8) / word == 2 ||
           ((field - 8) / word == 1 && is_empty);  // sh_name, sh_offset, sh_addr
  }
};

// A byte that only the last guard notices would go unseen beside any harmless change, which satisfies that guard.
TEST_F(FileKinds, EachHasSeedsAndShowsTheirEveryByteIfItClaimsTo) {
  sh("$project/fuzz/make-seeds seeds formats");
#ifdef BINSMITH_SANITIZED
  constexpr size_t most_places = 100;
#else
  constexpr size_t most_places = SIZE_MAX;
#endif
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
          EXPECT_FALSE(causes.needed_last_guard && !only_locates(seed, at)) << name << " hides the byte at " << at;
        } else {
          EXPECT_FALSE(causes.is_equivalent) << name << " at " << at;
        }
      }
    }
  }
}

TEST_F(FileKinds, AStaticFunctionOfAnObjectBelongsToItsSection) {
  const auto objects = [&](const std::string& section, const std::string& name) {
    return diff_pair(fmt::format(R"(mkdir $side; cd $side; echo "
      __attribute__((section(\".init.text\"))) int first(int x) {{ return x - 1; }}
      {0} __attribute__((noinline)) static int {1}(int x) {{ return x * 3 + 1; }}
      int last(int x) {{ return {1}(x) + 2; }}" >f.c; gcc -g -O1 -ffunction-sections -c f.c -o $out)",
                                 section, name));
  };
  EXPECT_EQ(objects("", "$(pick one two)").verdict(), "equivalent");
  EXPECT_EQ(objects(R"(__attribute__((section(\".ram$(pick 1 2)\"))))", "one").verdict(), "different");
  EXPECT_EQ(objects(R"x($(pick '' '__attribute__((section(".init.text")))'))x", "one").verdict(), "different");
  for (const std::string other : {"first", "last"}) {
    EXPECT_EQ(objects(fmt::format(R"(__attribute__((section(\".text.$(pick one {})\"))))", other), "one").verdict(),
              "different");
  }
}

TEST_F(FileKinds, ASectionNamedAfterAnotherSymbolIsAnotherSection) {
  const auto objects = [&](const std::string& sections) {
    return diff_pair(fmt::format(R"(mkdir $side; cd $side; echo "
      __attribute__((section(\"$(pick {})\"))) static char stack[64];
      static char heap[8];
      void boot(void);
      char *f(int x) {{ boot(); return x ? stack : heap; }}" >f.c; gcc -g -O1 -c f.c -o $out)",
                                 sections));
  };
  EXPECT_EQ(objects(".bss.stack .bss.stack").verdict(), "equivalent");
  for (const std::string other : {".bss.heap", ".bss.boot", ".bss.f"})
    EXPECT_EQ(objects(".bss.stack " + other).verdict(), "different") << other;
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
