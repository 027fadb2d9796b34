// Another link order of programs that hold what real libraries do: equal functions, and pooled constants.
#include <fmt/core.h>

#include "support/workspace.h"

namespace binsmith::test {
namespace {

class LinkOrder : public Workspace, public testing::WithParamInterface<const char*> {
 protected:
  // Makes two files of the source, with $n as 1 and 2, and links them in each order.
  Report diff_reordered(const std::string& source) const {
    return diff_pair(fmt::format(R"sh(for n in 1 2; do cat >t$n.c <<END
#define LOCAL __attribute__((noipa, used)) static
int own$n(int x) {{ return x * 7$n; }}
{}
END
      done
      gcc -O2 -fPIC -shared {} $(pick 't1.c t2.c' 't2.c t1.c') -o $out)sh",
                                 source, GetParam()));
  }
};

TEST_P(LinkOrder, EqualBodiesPairByWhatPointsAtThem) {
  const std::string source = R"(
    LOCAL int leaf(int x) { return x + 1; }
    LOCAL int middle(int x) { return leaf(x) * 3; }
    LOCAL int handler(int x) { return x - 1; }
    int (*table$n[])(int) = {handler};
    int entry$n(int x) { return middle(x) + $n; })";
  EXPECT_TRUE(is_equivalent(diff_reordered(source), {"link-order"}));
}

TEST_P(LinkOrder, EqualBodiesThatNothingCallsPairByWhatTheyUse) {
  const std::string source = R"(
    static int count;
    LOCAL int leaf(int x) { return count += x; }
    LOCAL int unused(int x) { return leaf(x) * 3; }
    LOCAL int alone(int x) { return x ^ 5; }
    int entry$n(void) { return count + $n; })";
  EXPECT_TRUE(is_equivalent(diff_reordered(source), {"link-order"}));
}

TEST_P(LinkOrder, ACallToAnEqualBodyWithOtherDataIsDifferent) {
  const std::string source = R"sh(
    static int x, y;
    LOCAL int f(void) { return ++x; }
    LOCAL int g(void) { return ++y; }
    int first$n(void) { return x + $n; }
    int second$n(void) { return y - $n; }
    int entry$n(void) { return $(pick f g)() * 9$n; })sh";
  EXPECT_EQ(diff_reordered(source).verdict(), "different");
}

TEST_P(LinkOrder, EqualConstructorsKeepTheirOrder) {
  const std::string source = R"(
    static int state;
    int next(void);
    __attribute__((constructor)) static void start(void) { state = next(); }
    int entry$n(void) { return state + $n; })";
  EXPECT_EQ(diff_reordered(source).verdict(), "different");
}

TEST_P(LinkOrder, PooledWordsAreNotOneString) {
  const auto source = [](const std::string& word) {
    return fmt::format(R"(
      asm(".section .rodata.cst4, \"aM\", @progbits, 4; .Lword: .ascii \"{}$n\"\n"
          ".text; .globl word$n; .type word$n, @function; word$n: movl .Lword(%rip), %eax; ret; .size word$n, 7");)",
                       word);
  };
  EXPECT_TRUE(is_equivalent(diff_reordered(source("abc")), {"link-order"}));
  EXPECT_EQ(diff_reordered(source("ab$(pick c d)")).verdict(), "different");
}

TEST_P(LinkOrder, TheEndOfDataMayOrMayNotBeTheStartOfBss) {
  const Report report = diff_pair(fmt::format(R"sh(
    echo 'long wide = 1, zero; long f(void) {{ return wide + zero; }}' >one.c
    echo 'char narrow = 1; int main(void) {{ return narrow; }}' >two.c
    gcc -O2 -fno-reorder-functions -rdynamic {} $(pick 'one.c two.c' 'two.c one.c') -o $out)sh",
                                              GetParam()));
  EXPECT_TRUE(is_equivalent(report, {"link-order"}));
}

TEST_P(LinkOrder, ClangsPointersToCaughtTypesPairByTheirExceptionTables) {
  const auto catching = [&](const std::string& type) {
    return diff_pair(fmt::format(R"sh(for n in 1 2; do
        echo "int call(int); int f$n() {{ try {{ return call($n); }} catch ({}) {{ return 7$n; }} }}" >t$n.cpp
      done
      clang++ -O2 -fPIC -shared {} $(pick 't1.cpp t2.cpp' 't2.cpp t1.cpp') -o $out)sh",
                                 type, GetParam()));
  };
  EXPECT_TRUE(is_equivalent(catching("int"), {"link-order"}));
  EXPECT_EQ(catching("$(if [ $n = $(pick 1 2) ]; then echo int; else echo long; fi)").verdict(), "different");
}

INSTANTIATE_TEST_SUITE_P(Symbols, LinkOrder, testing::Values("", "-s"));

}  // namespace
}  // namespace binsmith::test
