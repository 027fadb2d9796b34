// A sanitizer's own blocks are in no total, and all of the program's are.
#include <fmt/core.h>

#include "support/workspace.h"

namespace binsmith::test {
namespace {

class ReachSanitizers : public Workspace {
 protected:
  ReachSanitizers() {
    sh(R"(cp "$project"/tests/reach/planted/{covered,main}.c . && mkdir corpus && cd corpus
      touch empty && printf a >a && printf a123456789ab >long-a && printf b123456789ab >long-b)");
  }

  std::string query(const std::string& filter) const {
    return sh(fmt::format("binsmith reach app --corpus corpus --json - | jq -c '{}'", filter));
  }

  void expect_only_the_programs_blocks(const std::string& build) const {
    SCOPED_TRACE(build);
    sh(build);
    EXPECT_EQ(query("[.totals.run.functions, .totals.not_run.instructions, (.blockers | length)]"), "[7,0,0]\n");

    sh("mv corpus/long-b .");
    EXPECT_EQ(
        query(
            R"([(.functions[] | select(.reachable and .coverage == "not-run" and .folded == null).instructions) as $unrun
        | .totals.not_run.instructions > $unrun, .blockers[0].blocked_function_count])"),
        "[true,1]\n");
    sh("mv long-b corpus");
  }
};

TEST_F(ReachSanitizers, OfGcc) {
  for (const char* flags :
       {"-O0 -fsanitize=address,undefined", "-O2 -fsanitize=address", "-O2 -fsanitize=undefined -fstack-protector-all"})
    expect_only_the_programs_blocks(fmt::format("gcc -g {} covered.c main.c -o app", flags));
}

TEST_F(ReachSanitizers, OfClang) {
  for (const char* flags :
       {"-O1 -fsanitize=fuzzer,address,undefined", "-O1 -fsanitize=memory -fsanitize-memory-track-origins main.c",
        "-O2 -fsanitize=undefined -fsanitize-trap=all main.c"})
    expect_only_the_programs_blocks(fmt::format("clang -g {} covered.c -o app", flags));
}

TEST_F(ReachSanitizers, InAStrippedFuzzer) {
  expect_only_the_programs_blocks("clang -O2 -s -fsanitize=fuzzer,address covered.c -o app");
}

// This branch, too, leads only to a check and then rejoins the other way.
TEST_F(ReachSanitizers, ACheckedSumIsTheProgramsOwn) {
  write("sum.c", R"(volatile int sink;
int LLVMFuzzerTestOneInput(const char* data, unsigned long size) {
  int total = sink;
  if (size == 77) total += 1000;
  sink = total;
  return 0;
})");
  sh("clang -g -O2 -fsanitize=signed-integer-overflow -fsanitize-trap=all sum.c main.c -o app");
  EXPECT_EQ(query("[.totals.not_run.instructions > 0, .blockers[].line]"), "[true,4]\n");
}

}  // namespace
}  // namespace binsmith::test
