// Traces among threads, signals, forks and unwinding. The scenarios are in programs/.
#include "jit/tracing_jit.h"

namespace binsmith::test {
namespace {

class JitProcess : public TracingJit {
 protected:
  void build_program(const std::string& name, const std::string& compiler = "gcc -O2") const {
    build(R"("$project"/tests/jit/programs/)" + name, compiler);
  }

  // The thresholds move the recording against what the scenario does.
  void expect_as_untraced(const std::string& scenario,
                          const std::vector<std::string>& all_settings = {"threshold=1", "threshold=2", "threshold=12",
                                                                          "threshold=3,fail-guards=20"}) const {
    const std::string expected = sh("BINSMITH_JIT=off ./program " + scenario);
    for (const std::string& settings : all_settings) {
      JitTotals totals;
      EXPECT_TRUE(prints(expected, settings, "./program " + scenario, totals));
      EXPECT_GT(totals.entries, 0) << scenario << " with " << settings;
    }
  }

  void expect_for_each_compiler(const std::vector<std::string>& scenarios,
                                const std::string& program = "calls.c") const {
    for (const char* compiler : {"gcc -O2", "gcc -O0", "clang -O2"}) {
      SCOPED_TRACE(compiler);
      build_program(program, compiler);
      for (const std::string& scenario : scenarios) expect_as_untraced(scenario);
    }
  }
};

TEST_F(JitProcess, ThreadsThatEndGiveTheirCacheBack) {
  build_program("threads.c");
  JitTotals totals;
  EXPECT_TRUE(
      prints(sh("BINSMITH_JIT=off ./program ending"), "threshold=5", "env EXPECT_TRACES=1 ./program ending", totals));
  EXPECT_EQ(totals.flushes, 0);
  expect_as_untraced("exiting");
}

TEST_F(JitProcess, ThreadsDropEachOthersTraces) {
  build_program("threads.c");
  expect_as_untraced("rewriting");
  expect_as_untraced("invalidating", {"threshold=1", "threshold=5,cache-kb=64"});
}

TEST_F(JitProcess, ATracedLoopSeesAFlagFromAThreadOrASignal) {
  for (const char* program : {"threads.c", "signals.c"}) {
    build_program(program);
    expect_as_untraced("polling", {"threshold=1", "threshold=50"});
  }
}

TEST_F(JitProcess, BothSidesOfAForkGoOnInTheTrace) {
  build_program("threads.c");
  expect_as_untraced("forking");
  // The sanitizer's allocator may be locked by another thread when the process forks.
  if (sanitizer_flags().empty()) expect_as_untraced("forking-beside-threads", {"threshold=1"});
}

TEST_F(JitProcess, SignalHandlersMayUseTheStackJumpOutOrMendAFault) {
  build_program("signals.c");
  expect_as_untraced("storm", {"threshold=1", "threshold=3,fail-guards=20"});
  expect_as_untraced("jumping");
  expect_as_untraced("faulting");
}

TEST_F(JitProcess, LongjmpAndRecursionPassThroughTraces) { expect_for_each_compiler({"jumping", "recursing"}); }

TEST_F(JitProcess, ACallMayRewriteOrFreeTheRunningBytecode) { expect_for_each_compiler({"rewriting", "freeing"}); }

TEST_F(JitProcess, LocalsCoversNoMoreThanItPromises) {
  expect_for_each_compiler({"caller", "callers-flag", "shared-range", "large-local"}, "hints.c");
}

TEST_F(JitProcess, ObjectCoversNoMoreThanItPromises) {
  expect_for_each_compiler({"late-object", "wandering", "neighbours"}, "hints.c");
}

TEST_F(JitProcess, StructUnsharedAndTheHintsWithAKeyCoverNoMoreThanTheyPromise) {
  expect_for_each_compiler({"elements", "keys", "unshared"}, "hints.c");
}

TEST_F(JitProcess, TestsOfOneValueMergeIntoTheStrictest) { expect_for_each_compiler({"tags"}, "hints.c"); }

TEST_F(JitProcess, FlagsOutliveAShiftByNothing) {
  build_program("hints.c");
  JitTotals totals;
  EXPECT_TRUE(prints("50\n", "threshold=1", "./program empty-shift", totals));
}

TEST_F(JitProcess, AGuardOnALowByteTeachesTheRightValue) { expect_for_each_compiler({"low-byte"}, "hints.c"); }

TEST_F(JitProcess, ACallMayFlushTheRunningTrace) {
  build_program("calls.c");
  JitTotals totals;
  EXPECT_TRUE(
      prints(sh("BINSMITH_JIT=off ./program flushing"), "threshold=1,cache-kb=64", "./program flushing", totals));
  EXPECT_GT(totals.flushes, 2);
}

TEST_F(JitProcess, ACallMayWalkOrSwitchTheStack) {
  build_program("calls.c");
  expect_as_untraced("backtracing");
  expect_as_untraced("switching");
}

TEST_F(JitProcess, ErrnoAndTheRoundingModeAreTheProgramsOwn) {
  build_program("calls.c");
  expect_as_untraced("errno", {"threshold=1", "threshold=9,listing=/dev/full", "threshold=2,verify"});
  expect_as_untraced("rounding");
}

TEST_F(JitProcess, WithoutMemoryTheProgramIsInterpreted) {
  if (!sanitizer_flags().empty()) GTEST_SKIP() << "the sanitizer cannot run under a limit on memory";
  build_program("calls.c");
  const std::string expected = sh("BINSMITH_JIT=off ./program starving");
  JitTotals totals;
  EXPECT_TRUE(prints(expected, "threshold=2", "./program starving", totals));
  EXPECT_TRUE(prints(expected, "threshold=2", "env WARM=1 ./program starving", totals));
}

TEST_F(JitProcess, ExceptionsPassThroughTracesAndRunDestructors) {
  for (const char* compiler : {"g++ -O2", "g++ -O0", "clang++ -O2"}) {
    SCOPED_TRACE(compiler);
    build_program("exceptions.cc", compiler);
    expect_as_untraced("");
  }
}

TEST_F(JitProcess, NoPageIsWritableAndExecutableAndARefusalMeansInterpreting) {
  build_program("calls.c");
  sh(R"(gcc "$project/tests/jit/programs/refuse.c" -lseccomp -o refuse)");
  for (const std::string scenario : {"plain", "errno", "jumping"}) {
    const std::string expected = sh("BINSMITH_JIT=off ./program " + scenario);
    JitTotals allowed;
    EXPECT_TRUE(prints(expected, "threshold=1", "./refuse writable-and-executable ./program " + scenario, allowed));
    EXPECT_GT(allowed.entries, 0);

    const JitRun refused = run_with("threshold=1", "./refuse executable ./program " + scenario);
    EXPECT_EQ(refused.status, 0);
    EXPECT_EQ(refused.out, expected);
    EXPECT_EQ(refused.totals.entries, 0);
    EXPECT_THAT(refused.err, HasSubstr("executable memory was refused"));
  }
}

}  // namespace
}  // namespace binsmith::test
