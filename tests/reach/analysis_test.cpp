// What `binsmith reach` takes to be reachable and run, in each kind of build.
#include <fmt/core.h>

#include "support/workspace.h"

namespace binsmith::test {
namespace {

class ReachAnalysis : public Workspace {
 protected:
  ReachAnalysis() {
    write("library.c", R"(#include <stdlib.h>
#define KEEP __attribute__((noinline))
#define STEP(name) KEEP static int name(int x) { return x * __LINE__ + 1; }
typedef int (*step)(int);
STEP(run_first)
STEP(unrun_second)
STEP(run_hook)
STEP(dead_hook)
STEP(dead_first)
STEP(dead_second)
STEP(run_registered)
STEP(unrun_registered)
static const struct { const char* name; step go; } live[] = {{"a", run_first}, {"b", unrun_second}};
static const step dead[] = {dead_first, dead_second};
static volatile step hook, spare_hook;
static struct entry { struct entry* next; int key; step go; } *entries;
KEEP static void start_register(int key, step go) {
  struct entry* entry = malloc(sizeof *entry);
  *entry = (struct entry){entries, key, go};
  entries = entry;
}
__attribute__((constructor)) static void start_hooks(void) { hook = run_hook; spare_hook = dead_hook; }
__attribute__((constructor)) static void start_list(void) {
  start_register(0, run_registered);
  start_register(1, unrun_registered);
}
int dead_export(int x, step then) { return then(dead[x & 1](x) + spare_hook(x)); }
int run_library(int x) {
  int sum = live[x & 1].go(x) + hook(x);
  for (struct entry* entry = entries; entry; entry = entry->next)
    if (entry->key == (x & 1)) sum += entry->go(x);
  return sum;
})");
    write("harness.c", R"(int run_library(int);
int LLVMFuzzerTestOneInput(const unsigned char* p, unsigned long n) { return n > 0 && run_library(p[0]) == -1; })");
    sh(R"(cp "$project"/tests/reach/planted/main.c . && mkdir corpus && printf 0 >corpus/even)");
  }

  std::string query(const std::string& arguments, const std::string& filter) const {
    return sh(fmt::format("binsmith reach {} --json - | jq -r '{}'", arguments, filter));
  }

  // Each function's name says what it should be.
  void expect_as_named(const std::string& build) const {
    sh(build);
    EXPECT_EQ(query("app --corpus corpus", R"jq([.functions[] | select(.name // "" | test("^(run|unrun|dead|start)_"))
        | select(.file // "" | endswith("library.c"))
        | "\(.name | split("_")[0]) \(.reachable) \(.coverage) \(.missed)"] | unique[])jq"),
              "dead false not-run false\nrun true run false\nstart false run false\nunrun true not-run false\n");
  }
};

// Its __sancov_pcs lists every function, which makes none reachable, and keeps none from being counted.
TEST_F(ReachAnalysis, LibFuzzer) { expect_as_named("clang -g -fsanitize=fuzzer harness.c library.c -o app"); }

TEST_F(ReachAnalysis, Sanitizers) {
  expect_as_named("clang -g -O1 -fsanitize=fuzzer,address,undefined harness.c library.c -o app");
}

TEST_F(ReachAnalysis, FixedAddress) { expect_as_named("gcc -g -O2 -no-pie -fno-pie *.c -o app"); }

// With anchors, the table that others are reached from counts as used.
TEST_F(ReachAnalysis, AArch64) { expect_as_named("aarch64-linux-gnu-gcc -g -O2 -fno-section-anchors *.c -o app"); }

TEST_F(ReachAnalysis, StaticAndNothingOfTheCLibraryIsATarget) {
  expect_as_named("gcc -g -O2 -static *.c -o app");
  EXPECT_EQ(query("app", ".targets[].signature"), "int dead_export(int x, step then)\n");
}

TEST_F(ReachAnalysis, SharedLibraryAndItsAbsence) {
  expect_as_named(R"(gcc -g -O2 -fPIC -shared library.c -o libown.so
    gcc -g -O2 harness.c main.c -L. -lown -Wl,-rpath,'$ORIGIN' -o app)");
  sh("rm libown.so");
  EXPECT_THAT(query("app", ".warnings[]"), HasSubstr("libown.so, which app needs, was not found"));
}

TEST_F(ReachAnalysis, AStrippedLibFuzzerBuildStartsAtItsEntry) {
  sh("clang -O2 -fsanitize=fuzzer harness.c library.c -o app && strip app -o bare");
  const std::string entry = R"(.functions[] | select(.name == "LLVMFuzzerTestOneInput") | [.address, .reachable][])";
  EXPECT_THAT(query("app", entry), HasSubstr("true"));
  EXPECT_EQ(query("bare", entry), query("app", entry));
}

TEST_F(ReachAnalysis, AnEntryHasOnlyThePointersThatItIsGiven) {
  write("tool.c", R"(#include <signal.h>
#include <stdio.h>
static void on_signal(int number) { puts("signal"); }
static void on_line(int number) { puts("line"); }
static void on_word(int number) { puts("word"); }
void each_line(void (*visit)(int)) { visit(1); }
void each_word(void (*visit)(int)) { visit(2); }
int main(void) { signal(SIGINT, on_signal); each_line(on_line); each_word(on_word); })");
  sh("gcc tool.c -o app");
  EXPECT_EQ(query("app --entry each_word", ".functions[] | select(.reachable and .folded == null).name"),
            "on_word\neach_word\n");
}

TEST_F(ReachAnalysis, SignaturesNeedTypes) {
  write("more.c", "int visit(int (*each)(int)) { return each(1); }");
  sh("gcc -g *.c -o app && gcc -g1 *.c -o lean");
  EXPECT_THAT(query("app", ".targets[].signature"), HasSubstr("int visit(int (*each)(int))\n"));
  EXPECT_EQ(query("lean", ".targets[].signature"), "dead_export\nvisit\n");
}

TEST_F(ReachAnalysis, AProfileOfAnotherBuildGivesNoBlockers) {
  sh(R"(gcc -g *.c -o app && gcc -g -O2 *.c -o other
    binsmith instrument --exact other -o counting >/dev/null && mkdir made && BINSMITH_PROFILE_DIR=made ./counting corpus/even)");
  const std::string filter = "[.functions[].coverage] | any(. == \"run\")";
  EXPECT_EQ(query("other --coverage made/*", filter), "true\n");
  EXPECT_EQ(query("app --coverage made/*", filter), "false\n");
  EXPECT_EQ(query("app --coverage made/*", ".blockers | length"), "0\n");
}

}  // namespace
}  // namespace binsmith::test
