// Thread-local variables in another link order, for each way in which code finds them.
#include <fmt/core.h>

#include "support/workspace.h"

namespace binsmith::test {
namespace {

class ThreadLocals : public Workspace, public testing::WithParamInterface<const char*> {
 protected:
  Report diff_reordered(const std::string& settings) const {
    return diff_pair(fmt::format(R"sh({}
      for n in 1 2; do
        echo "__thread int shared$n = $n, zero$n; static __thread int own$n = ${{first:-7}}, spare$n = 9;
              extern __thread int shared1, shared2;
              int count$n(void) {{ return ++own$n + ++spare$n + zero$n++; }}
              int *place$n(void) {{ return &own$n; }}
              int *other$n(void) {{ return &spare$n; }}
              int *chosen$n(void) {{ return &${{chosen:-own}}$n; }}
              int across$n(void) {{ return shared$((${{across:-3 -}} n)); }}
              long number$n(void) {{ zero$n = 1; return ${{number:-5}}; }}" >t$n.c
      done
      echo 'int main(void) {{ return 0; }}' >main.c
      {} -O2 main.c $(pick 't1.c t2.c' 't2.c t1.c') -o $out)sh",
                                 settings, GetParam()));
  }
};

TEST_P(ThreadLocals, AnotherOrderIsEquivalent) { EXPECT_TRUE(is_equivalent(diff_reordered(""), {"link-order"})); }

TEST_P(ThreadLocals, AChangeBesideItIsDifferent) {
  EXPECT_TRUE(is_different(diff_reordered("first=$(pick 7 8)"), {"data", "link-order"}, "own1"));
  // In the first, each function keeps its offset and so comes to use the other file's variable.
  for (const char* settings :
       {"across=$(pick '3 -' +)", "chosen=$(pick own spare)", "number=$(pick -4 -8)", "number=$(pick -12 -24)"})
    EXPECT_EQ(diff_reordered(settings).verdict(), "different") << settings;
}

INSTANTIATE_TEST_SUITE_P(Models, ThreadLocals,
                         testing::Values("gcc", "gcc -fPIC", "gcc -fPIC -shared",
                                         "gcc -fPIC -shared -ftls-model=initial-exec", "clang -fuse-ld=lld"));

using ThreadLocalSlots = Workspace;

// Only the word after the one that the code points at tells the two apart.
TEST_F(ThreadLocalSlots, AnotherVariableOfTheSameModuleIsDifferent) {
  const Report report = diff_pair(R"sh(
    echo "static __thread int x, y; int *f(void) { return &$(pick x y); } int *g(void) { return &$(pick y x); }" >one.c
    echo 'int h(int n) { return n * 3; }' >two.c
    gcc -fno-toplevel-reorder -fPIC -shared $(pick 'one.c two.c' 'two.c one.c') -o $out)sh");
  EXPECT_EQ(report.verdict(), "different");
}

}  // namespace
}  // namespace binsmith::test
