// The options and reports of `binsmith reach`, on a harness that reads standard input.
#include "base/text.h"
#include "support/workspace.h"

namespace binsmith::test {
namespace {

using testing::ContainsRegex;
using testing::StartsWith;

class ReachCommand : public Workspace {
 protected:
  ReachCommand() {
    write("app.c", R"(#include <stdio.h>
#include <string.h>
int decode(const char* p) { int sum = 0; while (*p) sum += *p++ * 3; return sum; }
int spare(int count) { return count > 3 ? count * 7 : 1; }
int unused(int count) { return spare(count) + 1; }
int (*decoders[])(const char*) = {decode, decode};
int load(const char* p) {
  if (memcmp(p, "IMG1", 4) == 0)
    return decoders[p[4] & 1](p + 4) + EXTRA;
  return 0;
}
int main(int argc, char** argv) {
  char input[32] = {0};
  fread(input, 1, 31, argc > 2 && argv[1][1] == ' ' ? fopen(argv[2], "r") : stdin);
  load(input);
  return 0;
})");
    sh("gcc -g -w -rdynamic -DEXTRA=0 app.c -o app && mkdir poor rich && echo nothing >poor/a && echo IMG1abc >rich/a");
  }

  void expect_refusal(const std::string& arguments, std::string_view message) const {
    const Outcome outcome = run("binsmith reach " + arguments);
    EXPECT_EQ(outcome.status, 2) << arguments;
    EXPECT_THAT(outcome.err, HasSubstr(message));
  }

  std::string keys_in(const std::string& report) const {
    return sh(R"jq(jq -r 'paths | map(strings) | join(".")' )jq" + report + " | sort -u");
  }
};

TEST_F(ReachCommand, TheSummaryNamesTheBlockerAndTheNextTarget) {
  const std::string text = sh("binsmith reach --corpus poor app --dictionary words --introspector made/here");
  EXPECT_THAT(text, StartsWith("app, from main\n  Reachable"));
  EXPECT_THAT(text, ContainsRegex(R"(1\. load, app.c:8, [^;]*"IMG1"[^;]*; [0-9]+ instructions in [0-9] function)"));
  EXPECT_THAT(text, HasSubstr("1. int unused(int count), app.c:5, adds"));
  EXPECT_LT(split_lines(text).size(), 25U);
  EXPECT_THAT(read("words"), HasSubstr("\n\"IMG1\"\n"));
  EXPECT_THAT(read("made/here/fuzzerLogFile-app.data"), ContainsRegex("\n    decode [^ ]*app.c linenumber=9\n"));
  EXPECT_EQ(sh("jq -r '.app[0].branch_line_number' made/here/branch-blockers.json"), "8\n");
}

TEST_F(ReachCommand, WithoutCoverageItSaysHowToGetSome) {
  const std::string text = sh("cp app twin && binsmith reach app twin");
  EXPECT_THAT(text, StartsWith("2 harnesses together"));
  EXPECT_THAT(text, HasSubstr("--corpus DIR"));
  EXPECT_THAT(text, HasSubstr("twin, from main, reaches"));
  EXPECT_THAT(text, Not(ContainsRegex("Not run|[Bb]lockers")));
}

TEST_F(ReachCommand, QuotesKeepAnArgumentWhole) {
  EXPECT_THAT(sh(R"(binsmith reach app --corpus rich --args '"a b" @@' --functions)"),
              ContainsRegex("yes +run 100% +decode +app.c:3"));
}

TEST_F(ReachCommand, WhyShowsEachLink) {
  EXPECT_THAT(sh("binsmith reach app --why decode"),
              ContainsRegex("entry +main, app.c:12\n +direct +load, from app.c:15\n +inferred +decoders .table., from "
                            "app.c:9\n +inferred +decode"));
  EXPECT_THAT(sh("binsmith reach app --why decode"), StartsWith("decode, app.c:3, is reachable\n"));
  EXPECT_THAT(sh("binsmith reach app --why decode --corpus poor"), HasSubstr("is reachable, but never ran\n"));
  EXPECT_THAT(sh("binsmith reach app --why spare"), StartsWith("spare, app.c:4, is not reachable\n  used by unused"));
  expect_refusal("app --why decod", "no function is named decod; near it: decode");
}

TEST_F(ReachCommand, ALossSinceTheBaselineExitsWithOne) {
  sh("mkdir old && cp app.c old && cd old && gcc -g -w '-DEXTRA=spare(1)' app.c -o app && "
     "binsmith reach app --corpus ../rich --json ../old.json");
  const Outcome outcome = run("binsmith reach app --corpus poor --baseline old.json --html page.html");
  EXPECT_EQ(outcome.status, 1);
  EXPECT_THAT(outcome.out,
              HasSubstr("No longer reachable\n    spare, app.c:4\n  No longer run\n    decode, app.c:3\n"));
  EXPECT_THAT(read("page.html"), HasSubstr("No longer run"));
  EXPECT_THAT(sh("binsmith reach old/app --baseline old.json"), HasSubstr("coverage is not compared"));
}

TEST_F(ReachCommand, RefusesBadOptionsAndLeavesNothing) {
  expect_refusal("", "name a harness");
  expect_refusal("app --corpus <(echo input)", "is neither a file nor a folder");
  expect_refusal("app --args @@", "--args goes with --corpus");
  expect_refusal("app --corpus poor --args \"'a\"", "a quote is not closed");
  expect_refusal("app --json app", "would overwrite the input");
  expect_refusal("app --json out/summary.json --introspector out", "two reports");
  expect_refusal("app --json - --functions", "standard output");
  expect_refusal("app --source-dir app.c", "app.c is not a folder");
  expect_refusal("app --introspector app.c", "cannot make the folder app.c");
  expect_refusal("app --baseline app.c", "the baseline app.c is not JSON");
  expect_refusal("app --baseline $project/tests/samples/diff-1.json", "is not a report");
  expect_refusal("missing --html nowhere/page.html", "nowhere/page.html");
  expect_refusal("missing --introspector out --json out.json", "missing");
  EXPECT_EQ(sh("ls -d out* || true"), "");
}

TEST_F(ReachCommand, AHarnessMayBeADeletedFileButNotAPipe) {
  expect_refusal("<(cat app)", "is a pipe or a device: give the file itself");
  EXPECT_THAT(sh("exec 5<app && rm app && binsmith reach /dev/fd/5"), HasSubstr("Reachable"));
}

TEST_F(ReachCommand, ADeletedHarnessHasNoOrigin) {
  sh(R"(echo 'int helper(void) { return 0; }' | gcc -shared -x c - -o libhelper.so && mkdir bin
    echo 'int helper(void); int main(void) { return helper(); }' | gcc -x c - -L. -lhelper -Wl,-rpath,'$ORIGIN' -o bin/app)");
  const std::string deleted = "cp bin/app bin/gone && exec 5<bin/gone && rm bin/gone && binsmith reach /dev/fd/5";
  EXPECT_THAT(sh(deleted), HasSubstr("libhelper.so, which /dev/fd/5 needs, was not found"));
  EXPECT_THAT(run(deleted + " --corpus poor").err, HasSubstr("/dev/fd/5 is in no folder"));
}

TEST_F(ReachCommand, TheJsonFormatKeepsItsFields) {
  sh("binsmith reach app --json old.json && binsmith reach app --corpus poor --baseline old.json --json new.json");
  EXPECT_THAT(read("new.json"), StartsWith(R"({"format": "binsmith-reach/1",)"));
  const std::string current = keys_in("new.json"), stored = keys_in("$project/tests/samples/reach-1.json");
  EXPECT_THAT(split(current, "\n"), testing::IsSupersetOf(split(stored, "\n")));
}

TEST_F(ReachCommand, TheManualListsEveryOptionAndField) {
  const std::string manual = sh("cat $project/docs/reach-reports.md");
  const std::string names =
      sh(R"(binsmith reach --help | grep -oE '^  (-.,)?--[a-z-]+' | sed 's/.*--/--/' | grep -v help
                                  grep -oP '"\K\w+(?=":)' $project/tests/samples/reach-1.json | sort -u)");
  EXPECT_GT(split(names, "\n").size(), 80U);
  for (const std::string_view name : split(names, "\n")) EXPECT_THAT(manual, HasSubstr("`" + std::string(name)));
}

}  // namespace
}  // namespace binsmith::test
