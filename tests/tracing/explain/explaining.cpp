#include "tracing/explain/explaining.h"

#include "base/text.h"

namespace binsmith::test {

void Explaining::build_tool() const { sh("gcc -g -pthread $project/tests/tracing/explain/misbehave.c -o tool"); }

Json Explaining::live(const std::string& script, const std::string& options) const {
  write("job.sh", script);
  run("ulimit -c 0; binsmith explain --json report.json " + options + " -- sh job.sh </dev/null");
  return report();
}

Json Explaining::logged(const std::string& script, const std::string& strace_options) const {
  write("job.sh", script);
  sh("ulimit -c 0; rm -f log*; strace -o log " + strace_options +
     " sh job.sh </dev/null || true; binsmith explain --json report.json --log log*");
  return report();
}

void Explaining::expect_cause(const std::string& script, const std::string& program, const std::string& mention) const {
  for (const Json& each : {live(script), logged(script)}) {
    const Json& cause = each["cause"];
    SCOPED_TRACE(script + "\n" + cause.spelled());
    EXPECT_EQ(base_name(cause["program"].text), program);
    EXPECT_THAT(cause["summary"].text, HasSubstr(mention));
  }
}

Json Explaining::report() const { return parse_json(read("report.json")).value_or(Json()); }

std::string evidence_in(const Json& report) {
  std::string lines;
  for (const Json& line : report["cause"]["evidence"].items) lines += line.text + "\n";
  return lines;
}

}  // namespace binsmith::test
