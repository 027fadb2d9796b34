// Options, exit codes and reports.
#include "base/text.h"
#include "support/workspace.h"

namespace binsmith::test {
namespace {

class Command : public Workspace {
 protected:
  // A time on every member, and a changed setting in one.
  void build_usual_pair() const {
    build_pair("sed -i s/3/$(pick 3 12)/ root/settings.conf; tarball --mtime=@$(pick 1 2) . >$out");
  }
  int status(const std::string& arguments) const { return run("binsmith diff " + arguments).status; }
};

TEST_F(Command, ExitStatusIsDiffoscopes) {
  build_usual_pair();
  EXPECT_EQ(status("a a"), 0);
  EXPECT_EQ(status("a b"), 1);
  const Outcome missing = run("binsmith diff a nowhere");
  EXPECT_EQ(missing.status, 2);
  EXPECT_EQ(missing.err, "binsmith: cannot open nowhere: No such file or directory\n");
  for (const char* misuse : {"a", "a b c", "a b --frobnicate", "a b --ignore nothing", "a b --ignore damaged",
                             "a b --timeout soon", "a b --diff-mask '('", "a b --max-members -1", "a b --json a",
                             "a b --json r --text r", "work b --text work/root/numbers.txt"}) {
    EXPECT_EQ(status(misuse), 2) << misuse;
  }
  EXPECT_THAT(sh("binsmith diff --help"), HasSubstr("Examples:"));
}

TEST_F(Command, WhatIsSetAsideNoLongerFails) {
  build_usual_pair();
  EXPECT_EQ(status("a b --fail-on substantive"), 1);
  EXPECT_EQ(status("a b --ignore text"), 1);
  for (const char* options :
       {"--ignore text --fail-on substantive", "--ignore text --ignore archive-mtime", "--ignore=text,archive-mtime",
        "--exclude '*.conf' --exclude-directory-metadata recursive", "--diff-mask '\\d+$'"}) {
    const Report report = diff(std::string(options) + " a b");
    EXPECT_EQ(report.status, 0) << options;
    EXPECT_EQ(report.verdict(), contains(options, "--ignore") ? "different" : "equivalent") << options;
    EXPECT_THAT(report.lines("set_aside"), HasSubstr("settings.conf")) << options;
  }
  EXPECT_TRUE(is_different(diff("a b --exclude docs --diff-mask language"), {"archive-mtime", "text"}));
}

TEST_F(Command, NewFileTakesWhatIsAbsentAsEmpty) {
  EXPECT_THAT(diff_pair("[ $side = a ] || echo fresh >root/new; tarball . >$out", "--new-file").json.spelled(),
              HasSubstr("+fresh"));
  EXPECT_TRUE(is_different(diff("--new-file nowhere work/root/new"), {"text"}));
  EXPECT_TRUE(is_different(diff("--new-file nowhere b"), {"format", "member-added"}, "at new"));
  EXPECT_TRUE(is_different(diff("--new-file work/root nowhere"), {"member-removed"}, "at new"));
}

TEST_F(Command, SeveralReportsAreWrittenAtOnce) {
  build_usual_pair();
  const Outcome outcome = run("binsmith diff a b --text t --markdown m --html h --json j");
  EXPECT_THAT(outcome.out, testing::StartsWith("different: 1 substantive cause, 1 incidental\n"));
  EXPECT_THAT(read("t"), HasSubstr("│ -retries = 3\n│ +retries = 12\n"));
  EXPECT_THAT(read("m"), HasSubstr("```diff\n@@ -1,2 +1,2 @@\n-retries = 3\n"));
  EXPECT_THAT(read("h"), HasSubstr(R"(\n-retries = 3\n+retries = 12\n)"));
  EXPECT_THAT(read("j"), testing::StartsWith(R"({"format": "binsmith-diff/1")"));
  EXPECT_THAT(read("t"), Not(HasSubstr("\x1b")));
  EXPECT_THAT(run("binsmith diff a b --text - --text-color always").out, HasSubstr("\x1b[32m+retries = 12"));
}

TEST_F(Command, IdenticalInputsGetReportFilesOnlyOnRequest) {
  EXPECT_EQ(sh("echo x >a; binsmith diff a a --text t --json j >/dev/null; ls"), "a\nj\n");
  EXPECT_EQ(sh("binsmith diff a a --text t --output-empty >/dev/null; wc -c t"), "0 t\n");
}

TEST_F(Command, LimitsOnReportsCutDetailAndNeverTheCauses) {
  sh("seq 20000 >a; seq 20000 | sed s/$/x/ >b");
  run("binsmith diff a b --text t --markdown m --html h --max-text-report-size 4000 --max-report-size 8K");
  for (const auto& [name, most] : {std::pair("t", 4000U), {"m", 8192U}, {"h", 8192U}}) {
    EXPECT_LE(read(name).size(), most) << name;
    EXPECT_THAT(read(name), HasSubstr("text changed")) << name;
    EXPECT_THAT(read(name), HasSubstr("is left out")) << name;
  }
  EXPECT_EQ(diff("a b --max-diff-block-lines 2").json["unified_diff"].text,
            "@@ -1,20000 +1,20000 @@\n-1\n-2\n[ 39,998 lines left out (--max-diff-block-lines) ]\n");
}

TEST_F(Command, TheSummaryFitsOneScreenAndNamesEveryCause) {
  const Report report = diff_pair(R"(
    for n in $(seq 300); do echo $side$n >root/text$n; printf "\0$side$n" >root/data$n; echo $n$side >root/$side-only-$(tr 0-9 k-t <<<$n); done
    echo "# built 2024-01-0$(pick 1 2) 10:00:00" >root/stamp; touch -d @$(pick 1 2) root/stamp; gzip -k $(pick -1 -9) root/stamp
    chmod $(pick 600 644) root/stamp; mv root/numbers.txt root/$side; echo x | $(pick cat xz) >root/x
    (tarball --mtime=@$(pick 1 2) --owner=u:$(pick 1 2) --format=$(pick gnu ustar) $(ls $(pick '' -r) root); pick '' x) >$out)");
  const std::string summary = run("binsmith diff a b").out;
  EXPECT_GE(report.causes().size(), 14U);
  EXPECT_LE(split_lines(summary).size(), 40U);
  for (const std::string& cause : report.causes()) EXPECT_THAT(summary, HasSubstr("\n" + cause + ": "));
  EXPECT_EQ(run("binsmith diff a b --text - -j 1").out, run("binsmith diff a b --text - -j 8").out);
}

TEST_F(Command, NamesAndContentAreOnlyEverText) {
  build_pair(R"sh(python - $side $out <<'END'
import io, sys, tarfile
with tarfile.open(sys.argv[2], "w", format=tarfile.GNU_FORMAT) as out:
    for name in ["../../escape", "new\nline", "\x1b[2Jclear", "bad\udcff", "<script>alert(1)</script>", "`tick` [x](y)", "\u202eright"]:
        data = b"\x1b]0;title\x07 \xfe ``` </pre> " + sys.argv[1].encode()
        info = tarfile.TarInfo(name)
        info.size = len(data)
        out.addfile(info, io.BytesIO(data))
END)sh");
  write("s", run("binsmith diff a b --text t --markdown m --html h --json j").out);
  for (const char* name : {"s", "t", "m", "h", "j"}) {
    EXPECT_EQ(read(name).find_first_of("\x1b\x07\xff\xfe"), std::string::npos) << name;
    EXPECT_THAT(read(name), Not(HasSubstr("new\nline"))) << name;
  }
  EXPECT_THAT(read("t"), HasSubstr("\\u202eright"));
  EXPECT_THAT(read("h"), Not(HasSubstr("<script>")));
  EXPECT_THAT(read("m"), HasSubstr("`` `tick` [x](y) ``"));
  EXPECT_THAT(read("m"), HasSubstr("````diff"));
  EXPECT_EQ(
      sh("python -c 'import json; print(json.load(open(\"j\", encoding=\"utf-8\"))[\"details\"][3][\"source1\"])'"),
      "bad\\xff\n");
}

TEST_F(Command, AFailedWriteIsTroubleAndLeavesNothingHalfWritten) {
  sh("seq 100000 >a; seq 100000 | sed s/$/x/ >b; mkdir out; echo old >out/report");
  const Outcome full = run("binsmith diff a b >/dev/full");
  EXPECT_EQ(full.status, 2);
  EXPECT_EQ(full.err, "binsmith: cannot write standard output: No space left on device\n");
  const Outcome limited = run("ulimit -f 8; binsmith diff a b --text out/report");
  EXPECT_EQ(limited.status, 2);
  EXPECT_THAT(limited.err, HasSubstr("cannot write out/report"));
  EXPECT_EQ(sh("ls -A out; cat out/report"), "report\nold\n");
  EXPECT_EQ(status("a b --json no/such/folder"), 2);
}

TEST_F(Command, AClosedPipeEndsThatReportQuietly) {
  const Outcome outcome =
      run("seq 100000 >a; seq 100000 | sed s/$/x/ >b; binsmith diff a b --text - --json j | head -1");
  EXPECT_EQ(outcome.status, 1);
  EXPECT_EQ(outcome.err, "");
  EXPECT_TRUE(parse_json(read("j")));
}

TEST_F(Command, ProgressAppearsOnLongWork) {
  EXPECT_THAT(run("binsmith diff --progress <(sleep 1.5) /dev/null").err, HasSubstr("comparing: "));
  EXPECT_EQ(run("binsmith diff --progress /dev/null /dev/null").err, "");
}

// Whatever a stored report holds, today's report on the same inputs must hold too.
void expect_same_shape(const Json& stored, const Json& current, const std::string& path) {
  EXPECT_EQ(stored.kind, current.kind) << path;
  const bool is_prose = stored.key == "summary" || stored.key == "fix" || stored.key == "comments";
  if (is_prose) return;
  EXPECT_EQ(stored.text, current.text) << path;
  for (size_t at = 0; at < stored.items.size(); ++at) {
    const Json& item = stored.items[at];
    if (stored.kind == Json::Kind::array) {
      ASSERT_LT(at, current.items.size()) << path;
    }
    expect_same_shape(item, stored.kind == Json::Kind::array ? current.items[at] : current[item.key],
                      path + "/" + item.key);
  }
}

TEST_F(Command, TheJsonFormatKeepsItsFields) {
  const Report report = diff_pair(
      "sed -i s/3/$(pick 3 12)/ root/settings.conf; chmod $(pick 644 600) root/numbers.txt; wheel_records; tarball . "
      ">$out",
      "--ignore file-mode");
  const std::optional<Json> stored = parse_json(sh("cat $project/tests/samples/diff-1.json"));
  ASSERT_TRUE(stored);
  expect_same_shape(*stored, report.json, "");
}

TEST_F(Command, TheReadmeShowsWhatTheDemoPrints) {
  EXPECT_THAT(sh("cat $project/README.md"), HasSubstr(sh("$project/examples/demo/run $(command -v binsmith) demo")));
}

TEST_F(Command, TheManualListsEveryOptionAndCause) {
  const std::string manual = sh("cat $project/docs/{diff,many-pairs}.md");
  const std::string names =
      sh("binsmith diff --help | grep -oE '^  (-.,)?--[a-z-]+' | sed 's/.*--/--/'; (binsmith diff a b --ignore '?' "
         "2>&1 || true) | sed -n 's/.*one of //p' | tr -d ,");
  EXPECT_GT(split(names, " \n").size(), 50U);
  for (const std::string_view name : split(names, " \n")) EXPECT_THAT(manual, HasSubstr("`" + std::string(name)));
}

}  // namespace
}  // namespace binsmith::test
