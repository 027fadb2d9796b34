// Minified files, and other texts with very long lines.
#include "support/workspace.h"

namespace binsmith::test {
namespace {

class LongLines : public Workspace {
 protected:
  // Without the summary and the margin.
  std::string hunks(const std::string& options = "") const {
    return run("binsmith diff a b --text - " + options + " | sed -n '/^@@/,$p'").out;
  }
};

TEST_F(LongLines, EachPlaceInAScriptHasItsColumnAndItsSurroundings) {
  std::string text;
  for (int index = 0; index < 80'000; ++index)
    text += "function f" + std::to_string(index) + "(a,b){return a+b*" + std::to_string(index) + "};";
  write("a", text);
  const size_t first = text.find("1000}");
  const size_t second = text.find("70000}");
  write("b", text.replace(second, 5, "late").replace(first, 4, "early"));
  const std::string columns = std::to_string(first + 1) + ", " + std::to_string(second + 1);
  const Report report = diff("a b");
  EXPECT_TRUE(is_different(report, {"text"}, "line 1, columns " + columns + ": …"));
  EXPECT_THAT(report.lines(), testing::ContainsRegex(R"(b\*1000.*b\*70000.* → .*b\*early.*b\*late)"));
  EXPECT_THAT(hunks(), testing::StartsWith("@@ -1 +1 @@ column " + std::to_string(first + 1) + "\n-…"));
  EXPECT_THAT(hunks(), HasSubstr("function f70000(a,b){return a+b*late};function"));
  EXPECT_LT(hunks().size(), 600U);
  run("binsmith diff a b --html page");
  EXPECT_LT(read("page").size(), 200'000U);
}

TEST_F(LongLines, ShortLinesAroundThemKeepTheirHunks) {
  build_pair(
      R"sh({ echo $(pick old new); seq -s , 9000; echo between; seq -s ';' 9000 | sed "s/;5000;/;$(pick 5000 half);/"
    echo same; pick '' $'more\n'; } >$out)sh");
  const std::string text = hunks();
  EXPECT_THAT(text, testing::StartsWith("@@ -1,3 +1,3 @@\n-old\n+new\n 1,2,3,"));
  EXPECT_THAT(text, HasSubstr("@@ -4 +4 @@ column 23889\n"));
  EXPECT_THAT(text, HasSubstr(";4999;half;5001;"));
  EXPECT_THAT(text, testing::EndsWith("\n same\n+more\n"));
  EXPECT_LT(text.size(), 600U);
  EXPECT_THAT(hunks("--max-diff-block-lines 2"), HasSubstr("+new\n[ 6 lines left out"));
}

TEST_F(LongLines, AllOfAnInsertionIsShown) {
  build_pair(R"sh(echo "$(seq -s , 900)$(pick '' ",$(seq -s + 7000 8000)"),$(seq -s , 1000 2000)" >$out)sh");
  EXPECT_THAT(hunks(), HasSubstr(sh("seq -s + 7000 8000 | tr -d '\\n'")));
}

TEST_F(LongLines, PlacesAreFoundWithinOneWordAndAmongRepeats) {
  for (const std::string maker : {"seq 99999 | gzip | base64 -w0 | tr +/ xy", "yes 0, | head -99999 | tr -d '\\n'"}) {
    sh("{ " + maker + "; } >a || true; cp a b; for at in 20000 90000 150000; do overwrite b $at _; done");
    EXPECT_EQ(sh("grep -c '^+.*_' <<'END'\n" + hunks() + "END"), "3\n") << maker;
    EXPECT_LT(hunks().size(), 1000U) << maker;
  }
}

TEST_F(LongLines, TheValuesOfJsonAndXmlAreCutToo) {
  for (const std::string form : {R"({"mappings":"%s"})", R"(<svg><path d="%s"/></svg>)"}) {
    build_pair("printf '" + form +
               R"sh(' $(seq -s , 20000 | sed "s/,77,/,$(pick 77 one),/; s/,19000,/,$(pick 19000 two),/") >$out)sh");
    EXPECT_THAT(diff("a b").lines(), testing::ContainsRegex(",77,.*,19000,.* → .*,one,.*,two,")) << form;
    EXPECT_LT(hunks().size(), 2000U) << form;
  }
}

}  // namespace
}  // namespace binsmith::test
