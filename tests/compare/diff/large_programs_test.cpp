// Large programs in which nothing moved, of which only an excerpt is decoded.
#include <fmt/core.h>

#include <random>
#include <regex>

#include "support/workspace.h"

namespace binsmith::test {
namespace {

// Each side is written twice: as it is, and with a section that is never loaded and makes it large.
const std::string shop_in_two_sizes = R"sh(
cat >shop.c <<END
#include <stdio.h>
#define APART __attribute__((noipa))
APART int halve(int x) { return x / 2; }
APART int twice(int x) { return x * 2; }
APART int price(int x) { return ${adjuster:-halve}(x) * ${factor:-1001}; }
APART void greet(void) { puts("${greeting:-welcome to the shop}"); }
APART void stamp(void) { puts("built " __DATE__ " " __TIME__); }
int limits[4] = {1, 2, ${limit:-3}, 4};
int (*rules[])(int) = {halve, twice, ${rule:-halve}};
int main(int c, char **v) { greet(); stamp(); return price(c) + limits[c & 3] + rules[c & 1](c); }
END
echo 'int one(int x) { return x + 77; }' >one.c && echo 'int two(int x) { return x + 88; }' >two.c
$cc -O2 -Wl,--build-id shop.c ${order:-one.c two.c} -o $out
truncate -s 5M bulk && $($cc -print-prog-name=objcopy) --add-section .bulk=bulk $out $out.large
)sh";

class LargePrograms : public Workspace, public testing::WithParamInterface<const char*> {
 protected:
  Report diff_large(const std::string& settings) const {
    build_pair(fmt::format("cc='{}'; {}\n{}", GetParam(), settings, shop_in_two_sizes));
    return diff("a.large b.large");
  }
};

TEST_P(LargePrograms, NameTheFunctionThatChanged) {
  EXPECT_TRUE(is_different(diff_large("factor=$(pick 1001 1003)"), {"code"}, "1 function changed: price"));
  EXPECT_TRUE(is_different(diff_large("adjuster=$(pick halve twice)"), {"code"}, "1 function changed: price"));
  EXPECT_THAT(run("binsmith diff a.large b.large").out, HasSubstr("price: now calls twice; no longer calls halve"));
}

TEST_P(LargePrograms, SayOfDataWhatSmallOnesDo) {
  for (const char* settings :
       {"greeting=\"welcome to the sh$(pick o i)p\"", "limit=$(pick 3 9)", "rule=$(pick halve twice)"}) {
    const Report large = diff_large(settings);
    EXPECT_EQ(large.verdict(), "different") << settings;
    EXPECT_EQ(large.lines(), diff("a b").lines()) << settings;
  }
}

TEST_P(LargePrograms, AreStillProvedEquivalent) {
  EXPECT_TRUE(
      is_equivalent(diff_large("export SOURCE_DATE_EPOCH=$(pick 1700000011 1700000012)"), {"embedded-timestamp"}));
  EXPECT_TRUE(is_equivalent(diff_large("order=$(pick 'one.c two.c' 'two.c one.c')"), {"link-order"}));
}

TEST_P(LargePrograms, HideNoChangedByte) {
  diff_large("");
  const std::string original = read("a.large");
  std::mt19937 random(24);
  for (int round = 0; round < 25; ++round) {
    std::string changed = original;
    const size_t at = random() % 0x2200;
    changed[at] = static_cast<char>(changed[at] ^ 1 << random() % 8);
    write("changed", changed);
    const Report report = diff("a.large changed");
    const Causes harmless = {"build-id", "embedded-timestamp"};
    EXPECT_TRUE(report.verdict() == "different" || std::ranges::includes(harmless, report.causes()))
        << at << ": " << report.lines();
    EXPECT_FALSE(report.causes().empty()) << at;
  }
}

class LargeProgram : public Workspace {
 protected:
  // In the source, V(x, y) is x in A and y in B. Returns the findings, without the count of all functions.
  std::string findings(const std::string& flags, const std::string& source, bool is_large) const {
    write("v.c", source);
    const std::string lines = diff_pair(fmt::format(R"sh(
      gcc "-DV(x,y)=$(pick x y)" {} ../v.c -o $out
      truncate -s {} bulk && objcopy --add-section .bulk=bulk $out)sh",
                                                    flags, is_large ? "5M" : "1"))
                                  .lines();
    return std::regex_replace(lines, std::regex("( of [0-9]+)? functions? changed"), " changed");
  }

  void expect_as_when_small(const std::string& flags, const std::string& source, const std::string& mention) const {
    const std::string large = findings(flags, source, true);
    EXPECT_EQ(large, findings(flags, source, false));
    EXPECT_THAT(large, HasSubstr(mention));
  }
};

TEST_F(LargeProgram, HasEveryChangeWithinOneWordNamed) {
  expect_as_when_small(
      "-O2 -fno-toplevel-reorder",
      "char verbose = V(1, 2), allow_root = V(1, 9), checks = V(3, 4), a = 1, b = 1, c = 1, d = 1, e = 1;"
      "int main(void) { return verbose + allow_root + checks; }",
      "allow_root");
  expect_as_when_small("-Os -fno-inline -fcf-protection=none -fno-toplevel-reorder",
                       "long first(long a, long b) { return V(a, b); } int allowed(int a, int b) { return V(b, a); }"
                       "int main(void) { return 0; }",
                       "allowed");
}

TEST_F(LargeProgram, HasAFunctionNamedThatIsOnlyBoundToAnother) {
  const std::string edit = "int scale(int x) { return x * V(1001, 1003); }";
  expect_as_when_small(
      "-O2 -fno-builtin -shared -fPIC",
      "long V(strcmp, strstr)(char *, char *); long find(char *a) { return V(strcmp, strstr)(a, a) + 1; }" + edit,
      "find");
  expect_as_when_small("-O2 -fno-toplevel-reorder -shared -fPIC -s",
                       "__attribute__((used)) static int strict(int x) { return x > 77; }"
                       "__attribute__((used)) static int lax(int x) { return x > -5; }"
                       R"(int check(int) __attribute__((alias(V("strict", "lax"))));)" +
                           edit,
                       "check");
}

TEST_F(LargeProgram, WithoutSymbolsOrUnwindEntriesIsComparedInFourTimesItsSize) {
  build_pair(R"sh(
    function_of() { echo ".rept $1; .p2align 4, 0xcc; .fill 300, 3, 0xc0ff48; mov \$$2, %eax; ret; .endr"; }
    { echo '.globl main; main:'; function_of 20000 1; function_of 1 $(pick 2 3); function_of 20000 1; } >big.s
    gcc -s -z noexecstack big.s -o $out)sh");
#ifdef __SANITIZE_ADDRESS__
  const std::string limit;  // Its shadow memory counts as data.
#else
  const std::string limit = "ulimit -d $(($(wc -c <a) * 4 / 1024));";
#endif
  EXPECT_THAT(run(limit + "binsmith diff -j1 a b --text -").out,
              testing::AllOf(HasSubstr("1 function changed"), HasSubstr("-movl $0x2, %eax\n│ +movl $0x3, %eax")));
}

INSTANTIATE_TEST_SUITE_P(Compilers, LargePrograms,
                         testing::Values("gcc", "gcc -no-pie -fno-pie", "aarch64-linux-gnu-gcc"));

}  // namespace
}  // namespace binsmith::test
