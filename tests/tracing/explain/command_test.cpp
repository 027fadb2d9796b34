// What `binsmith explain` does to the command that it runs, and its options and reports.
#include <unistd.h>

#include "base/text.h"
#include "tracing/explain/explaining.h"

namespace binsmith::test {
namespace {

class ExplainCommand : public Explaining {};

TEST_F(ExplainCommand, StreamsAndStatusPassThrough) {
  const Outcome outcome = run("echo in | binsmith explain -- sh -c 'cat; echo err >&2; exit 7'");
  EXPECT_EQ(outcome.status, 7);
  EXPECT_EQ(outcome.out, "in\n");
  EXPECT_THAT(outcome.err, testing::StartsWith("err\n\nbinsmith: sh exited with 7"));
  EXPECT_EQ(sh(R"(python -c 'import subprocess as s; print(s.call(["binsmith", "explain", "sh", "-c", "kill $$"]))')"),
            "-15\n");
  EXPECT_EQ(run("binsmith explain no-such-command").status, 127);
}

TEST_F(ExplainCommand, TextHasShortPaths) {
  const std::string text = run("binsmith explain sh -c '/bin/cat $PWD/absent; exit $?'").err;
  EXPECT_THAT(text, HasSubstr("could not open absent: ENOENT"));
  EXPECT_THAT(text, HasSubstr("└ cat absent  exit 1"));
}

TEST_F(ExplainCommand, DaemonKeepsWorking) {
  EXPECT_EQ(sh(R"sh(mkfifo ask answer
    out=$(binsmith explain sh -c 'setsid sh -c "cat ask >copy; cat copy >answer" >/dev/null 2>&1 & echo started' 2>&1)
    [[ $out = started*"Left running"* ]]
    timeout 60 sh -c 'echo alive >ask; cat answer')sh"),
            "alive\n");
}

TEST_F(ExplainCommand, SanitizerThatTracingBreaksIsReportedAsThat) {
  sh("echo 'int main() {}' | gcc -xc -fsanitize=address - -o checked");
  if (run("ASAN_OPTIONS= ./checked").status != 0) GTEST_SKIP() << "AddressSanitizer does not work here";
  EXPECT_THAT(live("ASAN_OPTIONS= ./checked")["cause"]["summary"].text, HasSubstr("Tracing itself made checked fail"));
}

TEST_F(ExplainCommand, SetUidThatTracingBreaksIsReportedAsThat) {
  if (geteuid() != 0) GTEST_SKIP() << "only root can make a program for another user";
  build_tool();
  sh("chmod 755 .; chmod u+s tool; cp $(command -v binsmith) .");
  const std::string as_other = "setpriv --reuid 65534 --regid 65534 --clear-groups ";
  if (run(as_other + "./tool root").status != 0) GTEST_SKIP() << "set-uid has no effect here";
  EXPECT_THAT(run(as_other + "./binsmith explain ./tool root 2>&1 | cat").out,
              HasSubstr("Tracing itself probably made tool fail: it is set-uid"));
}

TEST_F(ExplainCommand, EnvironmentIsShownOnlyIfAskedFor) {
  EXPECT_THAT(live("export FLAVOUR=mi''nt; cat absent").spelled(), Not(HasSubstr("mint")));
  EXPECT_THAT(evidence_in(live("export FLAVOUR=mi''nt; cat absent", "--env")), HasSubstr("FLAVOUR=mint"));
  const std::string reports = sh(R"(export API_TOKEN=hunter22$(seq -s x 99)
    binsmith explain --json j --html h sh -c 'ls $API_TOKEN; exit $?' 2>e || sed -n '/^binsmith:/,$p' e | cat - j h)");
  EXPECT_THAT(reports, testing::AllOf(HasSubstr("$API_TOKEN"), Not(HasSubstr("hunter22"))));
}

TEST_F(ExplainCommand, CauseStaysShort) {
  EXPECT_LT(character_count(live("cat absent $(seq -f --line=%g 3000)")["cause"].spelled()), 4000U);
}

TEST_F(ExplainCommand, TroubleOfItsOwnIsAnError) {
  for (const std::string arguments : {"--json /dev/full true", "--html /dev/full false", "--json no/folder touch ran",
                                      "--log /bin/sh", "--log absent", ""})
    EXPECT_EQ(run("binsmith explain " + arguments).status, 2) << arguments;
  sh("test ! -e ran");
}

TEST_F(ExplainCommand, ReportKeepsItsFields) {
  const Json sample = parse_json(sh("cat $project/tests/samples/explain-1.json")).value_or(Json());
  const Json today = logged("cat absent; exit $?", "-f -tt");
  ASSERT_FALSE(today["processes"].items.empty());
  const auto expect_fields = [](const Json& old, const Json& now) {
    EXPECT_FALSE(old.items.empty());
    for (const Json& field : old.items) {
      EXPECT_EQ(now[field.key].key, field.key);
      EXPECT_EQ(now[field.key].kind, field.kind) << field.key;
    }
  };
  EXPECT_EQ(today["format"].text, sample["format"].text);
  expect_fields(sample, today);
  expect_fields(sample["cause"], today["cause"]);
  expect_fields(sample["processes"].items.back(), today["processes"].items.back());
}

TEST_F(ExplainCommand, ManualListsEveryOption) {
  const std::string manual = sh("cat $project/docs/explain.md");
  const std::string options = sh("binsmith explain --help | grep -oE '^  --[a-z-]+'");
  for (const std::string_view option : split(options, " \n"))
    EXPECT_THAT(manual, HasSubstr("| `" + std::string(option)));
}

}  // namespace
}  // namespace binsmith::test
