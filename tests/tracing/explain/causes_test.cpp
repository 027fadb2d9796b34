// Which process is blamed for a failure, and for what.
#include "tracing/explain/explaining.h"

namespace binsmith::test {
namespace {

class ExplainCause : public Explaining {};

TEST_F(ExplainCause, RunThatSucceededHasNone) {
  build_tool();
  const std::string script = "./tool crash; cat absent; no-such-command; true";
  EXPECT_EQ(live(script)["cause"].text, "null");
  EXPECT_EQ(logged(script)["cause"].text, "null");
}

TEST_F(ExplainCause, CrashHasTheBacktraceOfItsThread) {
  build_tool();
  expect_cause("./tool thread; exit $?", "tool", "SIGSEGV (segmentation fault) at address 0");
  EXPECT_THAT(evidence_in(live("./tool thread")), testing::ContainsRegex("#0 fault .*misbehave.c:"));
  expect_cause("./tool recover", "tool", "SIGABRT");
  EXPECT_THAT(live("ulimit -s 256; ./tool overflow")["cause"]["summary"].text,
              HasSubstr("probably as its stack overflowed"));
}

TEST_F(ExplainCause, ThreadThatCrashesBeforeItsCloneReturnsIsOfItsProcess) {
  build_tool();
  expect_cause("./tool sudden; exit $?", "tool", "SIGSEGV (segmentation fault) at address 0");
  for (const char* options : {"-ff", "-ff -tt", "-f -qq"})
    EXPECT_THAT(logged("./tool sudden; exit $?", options)["cause"]["summary"].text,
                HasSubstr("tool died of SIGSEGV (segmentation fault) at address 0"))
        << options;
}

TEST_F(ExplainCause, CrashIsFollowedThroughAPipeAndAFile) {
  build_tool();
  expect_cause("./tool crash | sort >table; grep -q row table || { echo 'the table has no rows' >&2; exit 1; }", "tool",
               "SIGSEGV");
}

TEST_F(ExplainCause, ProbesAndCleaningUpAreNotBlamed) {
  build_tool();
  expect_cause("./tool crash 2>/dev/null; cat notes.txt; cp data.bin out", "cp", "data.bin: ENOENT");
  expect_cause("set -e; trap 'rm scratch || true; rmdir folder || true' EXIT; cp data.bin out", "cp", "data.bin");
  expect_cause("cp data.bin out || { date; echo 'cannot make the copy' >&2; exit 3; }", "cp", "data.bin");
}

TEST_F(ExplainCause, ScriptThatGivesItsOwnReasonIsBlamed) {
  expect_cause("grep -q absent /dev/null || { echo 'the licence is for another site' >&2; exit 1; }", "sh",
               "another site");
  expect_cause("ls absent; date; echo 'error: version 3 is too old' >&2; exit 3", "sh", "too old");
  expect_cause("cat absent 2>>probes; date; echo 'error: zork is required' >&2; exit 1", "sh", "zork");
}

TEST_F(ExplainCause, MissingFileIsTheOneThatMattered) {
  expect_cause("echo '#include <zork.h>' | gcc -E - >/dev/null", "cc1", "could not find zork.h");
  expect_cause("tar cf out.tar absent job.sh", "tar", "absent: ENOENT");
  expect_cause("bash -ec 'version=$(cat VERSION); echo $version'", "cat", "VERSION");
  expect_cause("bash -c 'zork --help; exit $?'", "zork", "could not find the command zork");
}

TEST_F(ExplainCause, ProgramThatCannotStartIsLookedAt) {
  sh(R"(printf '#!/bin/sh\r\n' >crlf; printf '#!/bin/zork\n' >foreign; chmod +x crlf foreign; cp /bin/true plain; chmod -x plain
        echo 'int main() {}' | gcc -xc - -Wl,--dynamic-linker=/lib/ld-old.so -o old)");
  for (const auto& [program, mention] : {std::pair("crlf", "/bin/sh\\r"),
                                         {"foreign", "/bin/zork does not exist"},
                                         {"plain", "not executable"},
                                         {"old", "/lib/ld-old.so"}})
    EXPECT_THAT(live(std::string("./") + program)["cause"]["summary"].text, HasSubstr(mention));
}

TEST_F(ExplainCause, ResourcesThatRanOutAreNamed) {
  build_tool();
  expect_cause("cp job.sh /dev/full", "cp", "ENOSPC");
  expect_cause("ulimit -n 32; ./tool leak", "tool", "EMFILE");
  expect_cause("ulimit -f 8; cp tool copy", "cp", "RLIMIT_FSIZE");
  expect_cause("./tool port", "tool", "EADDRINUSE");
}

TEST_F(ExplainCause, GuessIsCalledOne) {
  EXPECT_EQ(live("cat absent")["cause"]["guess"].text, "false");
  const Json cause = logged("cat absent", "-f -e trace=%file,%process")["cause"];
  EXPECT_EQ(cause["guess"].text, "true");
  EXPECT_THAT(cause["summary"].text, HasSubstr("probably"));
}

TEST_F(ExplainCause, EveryFormOfLogGivesTheSameAnswer) {
  for (const char* options : {"-f", "-ff -tt", "-f -qq", "-f -yy -T -r -xx"})
    EXPECT_THAT(logged("cat probe 2>/dev/null; sh -c 'cat data.bin'; exit $?", options)["cause"]["summary"].text,
                HasSubstr("data.bin"))
        << options;
}

TEST_F(ExplainCause, CulpritOutlastsACrowdOfProbes) {
  sh(R"sh({ echo '1 fork() = 2'; echo '2 --- SIGSEGV {si_signo=SIGSEGV, si_code=SEGV_MAPERR, si_addr=0x18} ---'
          echo '2 +++ killed by SIGSEGV +++'
          seq 3 3000 | sed 's/.*/1 fork() = &\n& +++ exited with 1 +++/'
          echo '1 +++ exited with 139 +++'; } | binsmith explain --json report.json --log -)sh");
  EXPECT_THAT(report()["cause"]["summary"].text, HasSubstr("at address 0x18"));
}

}  // namespace
}  // namespace binsmith::test
