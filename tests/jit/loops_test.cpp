// The recorder, optimiser, allocator and back end together: random loops must give what they give untraced.
#include <array>

#include "jit/random_programs.h"
#include "jit/tracing_jit.h"

namespace binsmith::test {
namespace {

constexpr auto compilers = std::to_array({
    "gcc -O0",
    "gcc -O2",
    "gcc -O2 -fno-omit-frame-pointer -fstack-protector-strong -fcf-protection",
    "gcc -Os -fno-pic",
    "gcc -O3 -fPIC",
    // Calls that preserve more registers than most do, and calls that do not return to where they seem to.
    "gcc -O2 -pg",
    "gcc -O2 -mindirect-branch=thunk -mfunction-return=thunk",
    "clang -O0",
    "clang -O2",
    "clang -O1 -fno-omit-frame-pointer",
});

class JitRandomLoops : public TracingJit, public testing::WithParamInterface<size_t> {};

TEST_P(JitRandomLoops, PrintWhatTheyDoUntraced) {
  JitTotals totals;
  for (const unsigned seed : seeds(GetParam(), 2)) {
    write("loops.c", random_loops(seed));
    build("loops.c",
          fmt::format(R"({} -w -fwrapv -fno-strict-aliasing -fno-math-errno -I"$project/tests/jit/programs")",
                      compilers.at(GetParam())));
    const JitRun untraced = run_with("off", "./program");
    ASSERT_EQ(untraced.status, 0) << keep("loops.c", seed) << keep("program", seed);
    for (const char* settings : {"threshold=1", "threshold=11", "threshold=2,fail-guards=50", "threshold=3,verify"}) {
      EXPECT_TRUE(prints(untraced.out, settings, "./program", totals))
          << keep("loops.c", seed) << keep("program", seed);
    }
  }
  EXPECT_GT(totals.traces, 50);
  EXPECT_GT(totals.entries, 500);
  EXPECT_GT(totals.exits, 100);
}

INSTANTIATE_TEST_SUITE_P(Jit, JitRandomLoops, testing::Range<size_t>(0, compilers.size()));

}  // namespace
}  // namespace binsmith::test
