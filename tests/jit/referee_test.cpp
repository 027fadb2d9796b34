// Traces that lose by the clock are set aside, and `stats` says what stands in the way of others.
#include "jit/engine/referee.h"

#include "jit/tracing_jit.h"

namespace binsmith::test {
namespace {

using namespace std::chrono_literals;
using JitReferee = TracingJit;

// The share of a second of a program that is spent in traces. Every fifth stretch meets a collection.
double share_in_traces(double speedup) {
  jit::Referee referee;
  jit::Referee::Duration length = 20ms, all = {}, traced = {};
  for (int stretch = 0; all < 1s; ++stretch) {
    const double pace = (referee.wants_traces() ? speedup : 1) * (stretch % 5 == 4 ? 0.1 : 1);
    all += length;
    traced += referee.wants_traces() ? length : 0ms;
    length = referee.end_stretch(length, static_cast<int64_t>(pace * static_cast<double>(length.count())));
  }
  return std::chrono::duration<double>(traced) / all;
}

TEST_F(JitReferee, KeepsWinnersAndSetsLosersAsideThoughSomeRoundsMislead) {
  EXPECT_GT(share_in_traces(4), 0.97);
  EXPECT_GT(share_in_traces(1.1), 0.95);
  EXPECT_LT(share_in_traces(0.9), 0.15);
  EXPECT_LT(share_in_traces(0.2), 0.15);
}

TEST_F(JitReferee, ASlowTraceIsSetAsideUnlessAThresholdIsGiven) {
  build(R"("$project/tests/jit/programs/losing.c")");
  const JitRun timed = run_with("", "./program");
  EXPECT_LT(std::stoi(timed.out), 25);
  EXPECT_THAT(timed.err, HasSubstr("timed: traces made the program 0."));
  EXPECT_GT(std::stoi(run_with("threshold=100", "./program").out), 90);
}

TEST_F(JitReferee, StatsNamesTheInstructionItsFunctionAndTheHint) {
  write("stumbling.c", R"c(#include <binsmith/jit.h>
    __attribute__((noinline)) void wipe(char *bytes, long count) { asm volatile("rep stosb" : "+D"(bytes), "+c"(count) : "a"(0)); }
    int main(void) {
      char bytes[4];
      for (int trip = 0; trip < 1000; ++trip) { BINSMITH_JIT_LOOP(1); wipe(bytes, 4); }
    })c");
  build("stumbling.c", "gcc -O1");
  const std::string said = run_with("threshold=10", "./program").err;
  EXPECT_THAT(said, testing::ContainsRegex("advice: `rep stosb` at wipe[^ ]* is not supported"));
  EXPECT_THAT(said, testing::ContainsRegex("advice: traces from main[^ ]* .*binsmith_jit_immutable"));
  EXPECT_THAT(said, HasSubstr("Put REGION"));
}

}  // namespace
}  // namespace binsmith::test
