#include <fmt/format.h>

#include <random>

#include "base/error.h"
#include "base/text.h"
#include "reach/coverage/match_lines.h"
#include "support/workspace.h"

namespace binsmith::test {
namespace {

using reach::FileCoverage;
using reach::LineCoverage;
using testing::ElementsAre;
using testing::IsEmpty;

LineCoverage coverage_in(Bytes text) {
  LineCoverage coverage;
  reach::add_line_coverage(text, coverage);
  return coverage;
}

std::string refusal_of(Bytes text) {
  try {
    coverage_in(text);
  } catch (const FormatError& error) {
    return error.what();
  }
  return "";
}

TEST(Tracefile, ReadsEachVersionOfFunctions) {
  const LineCoverage expected = {{"a.c", {{{"f", {3, 5}}, {"g(int, n::T)", {9, 0}}}, {{3, 5}}}}};
  for (const char* functions :
       {"FN:3,f\nFN:9,g(int, n::T)\nFNDA:5,f\nFNDA:0,g(int, n::T)", "FN:3,7,f\nFN:9,12,g(int, n::T)\nFNDA:5,f",
        "FNL:0,3,7\nFNA:0,5,f\nFNL:1,9\nFNA:1,0,g(int, n::T)", "FN:3,a.c:f\nFNDA:5,a.c:f\nFN:9,g(int, n::T)"}) {
    EXPECT_EQ(coverage_in(
                  fmt::format("TN:\nSF:a.c\nVER:1\n{}\nBRDA:3,e0,1,-\nDA:3,5,Zm9v\nLF:1\nend_of_record\n", functions)),
              expected)
        << functions;
  }
}

TEST(Tracefile, ReadsWhatWindowsAndPerlWrite) {
  const LineCoverage expected = {
      {"C:/my src/a.c", {{}, {{1, 0}, {2, 15'000'000'000}, {3, INT64_MAX}, {4, INT64_MAX}}}}};
  EXPECT_EQ(coverage_in("\xef\xbb\xbf# A comment\r\n\r\nSF:C:\\my src\\a.c\r\nDA:1,-4\r\nDA:2,1.5e+10 \r\n\r\n"
                        "DA:3,18446744073709551615\r\nDA:3,9\r\nDA:4,1e+30\r\nend_of_record"),
            expected);
}

TEST(Tracefile, AddsUpRecordsHoweverTheyAreSplit) {
  std::mt19937 random(3);
  for (int round = 0; round < 100; ++round) {
    LineCoverage expected;
    LineCoverage apart;
    std::string joined;
    for (int record = 0; record < 8; ++record) {
      const std::string path = fmt::format("src/{}.c", random() % 3);
      const auto line = static_cast<uint32_t>(1 + random() % 4);
      const uint64_t count = random() % 100;
      expected[path].lines[line] += count;
      FileCoverage::Function& function = expected[path].functions[fmt::format("f{}", line)];
      function = {line, function.calls + count};
      const std::string text =
          fmt::format("SF:{0}\nFN:{1},f{1}\nFNDA:{2},f{1}\nDA:{1},{2}\nend_of_record\n", path, line, count);
      joined += text;
      reach::add_line_coverage(random() % 2 == 0 ? text : replace_all(text, "\n", "\r\n"), apart);
    }
    ASSERT_EQ(apart, expected);
    ASSERT_EQ(coverage_in(joined), expected);
  }
}

TEST(Tracefile, SaysWhatIsWrongAndWhere) {
  EXPECT_EQ(refusal_of("SF:a.c\r\n\r\nDA:1,many\r\n"), "line 3: a count is missing or wrong: DA:1,many");
  EXPECT_THAT(refusal_of("SF:a.c\nDA:4294967296,1\n"), HasSubstr("line 2: a line number"));
  EXPECT_THAT(refusal_of("TN:\nDA:1,1\n"), HasSubstr("line 2: no SF line"));
  EXPECT_THAT(refusal_of("warning: \x1b[1m3 functions\nSF:a.c\n"),
              testing::AllOf(HasSubstr("line 1: this is no line"), Not(HasSubstr("\x1b"))));
  EXPECT_THAT(refusal_of("SF:a.c\nDA:1,1\n"), HasSubstr("cut short"));
  EXPECT_EQ(refusal_of("\n"), "it is empty");
}

TEST(LlvmExport, RefusesOtherJsonAndRegionsWithoutBounds) {
  EXPECT_THAT(refusal_of(R"({"gcc_version": "12", "files": [{"lines": [{"count": 1}]}]})"),
              HasSubstr("lcov --capture"));
  EXPECT_THAT(refusal_of(R"({"data": [{"files": [{"filename": "a.c", "segments": [[1, 1)"), HasSubstr("cut short"));
  EXPECT_THAT(refusal_of(R"({"data": [{"files": [{"filename": "a.c", "segments": [[1, 1]]}]}]})"),
              HasSubstr("not as llvm-cov"));
  EXPECT_THAT(
      refusal_of(
          R"({"data": [{"files": [{"filename": "a.c", "segments": [[1, 1, 1, true, true], [4000000000, 1, 0, false, false]]}]}]})"),
      HasSubstr("too many lines"));
}

// Each function starts in a way that has the tools disagree on its line.
constexpr const char* covered_program = R"(#define GETTER(name) \
  int name(int x) { return x + 1; }
volatile int sink;
static int
halve(int n,
      int times)
{
  while (times-- > 0)
    n /= 2;
#if 0
  n = 0;
#endif
  return n;
}
struct Pair {
  Pair(int n)
      : a(n),
        b(n * 2)
  {}
  int sum(int) const;
  int a, b;
};
int Pair::
sum(int extra) const
{
  return a + b + extra;
}
GETTER(next)
#ifdef COVERAGE
int either(int x) {
  return x;
}
#else
int either(int x) {
  return x + sink;
}
#endif
template <typename T> T same(T x) { return x; }
int main(int count, char**) {
  for (int i = 0; i < 5; ++i) {
    if (i > 3 && count > 1) return 1;

    // Between statements.
    sink = halve(sink, i) + Pair(i).sum(sink) + next(i) + either(i) + same(i) + same('a');
  }
  return 0;
}
)";

class RecordedLines : public Workspace {
 protected:
  RecordedLines() { write("main.cpp", covered_program); }

  void record_with_llvm() const {
    sh(R"(clang++ -DCOVERAGE -fprofile-instr-generate -fcoverage-mapping main.cpp -o counted
          LLVM_PROFILE_FILE=run.profraw ./counted
          llvm-profdata merge run.profraw -o run.profdata
          llvm-cov export counted -instr-profile=run.profdata >llvm.json
          llvm-cov export counted -instr-profile=run.profdata -format=lcov >llvm.info)");
  }

  void record_with_gcov() const {
    sh("g++ -DCOVERAGE --coverage main.cpp -o gcov && ./gcov && lcov -q --capture --directory . -o gcov.info");
  }

  symbols::SourceMap built_with(const std::string& compiler) const {
    sh(compiler + " -g -fdebug-prefix-map=$PWD=/elsewhere main.cpp -o built");
    return symbols::read_source_map(elf::File(read("built")), "", {});
  }
};

TEST_F(RecordedLines, LlvmsTwoFormatsAgree) {
  record_with_llvm();
  const LineCoverage coverage = coverage_in(read("llvm.json"));
  EXPECT_EQ(coverage, coverage_in(read("llvm.info")));
  ASSERT_EQ(coverage.size(), 1U);
  const FileCoverage& file = coverage.begin()->second;
  EXPECT_EQ(file.functions.at("_ZL5halveii"), (FileCoverage::Function{7, 5}));
  EXPECT_EQ(file.lines.at(9), 10U);
  EXPECT_FALSE(file.lines.contains(11));
}

TEST_F(RecordedLines, SaysWhatToDoWithOtherFiles) {
  record_with_llvm();
  record_with_gcov();
  sh(R"(llvm-cov export counted -instr-profile=run.profdata -summary-only >summary.json
        llvm-cov export counted -instr-profile=run.profdata -summary-only -format=lcov >summary.info
        llvm-cov show counted -instr-profile=run.profdata >shown
        gcov gcov-main.gcda; gzip -k llvm.info; iconv -t UTF-16 llvm.info >wide)");
  const std::map<std::string, std::string> mentions = {{"summary.json", "-summary-only"},
                                                       {"summary.info", "-summary-only"},
                                                       {"run.profraw", "llvm-profdata merge"},
                                                       {"run.profdata", "an LLVM profile"},
                                                       {"gcov-main.gcda", "a .gcda file"},
                                                       {"gcov-main.gcno", "a .gcno file"},
                                                       {"main.cpp.gcov", "a listing by gcov"},
                                                       {"counted", "a program"},
                                                       {"llvm.info.gz", "gunzip"},
                                                       {"wide", "iconv"},
                                                       {"shown", "llvm-cov export -format=lcov"}};
  for (const auto& [name, mention] : mentions) EXPECT_THAT(refusal_of(read(name)), HasSubstr(mention)) << name;
}

TEST_F(RecordedLines, OnlyAnotherVersionIsStale) {
  record_with_llvm();
  record_with_gcov();
  const std::string same = covered_program;
  const std::vector<std::pair<std::string, bool>> versions = {
      {same, false},
      {"\n" + same, true},
      {std::string(100, '\n') + same, true},
      {replace_all(same, "#if 0\n  n = 0;\n#endif\n", ""), true}};
  for (const char* compiler : {"g++ -O0", "g++ -O2", "clang++ -O0", "clang++ -O2"}) {
    for (const auto& [source, is_stale] : versions) {
      write("main.cpp", source);
      const symbols::SourceMap map = built_with(compiler);
      for (const char* recorded : {"llvm.info", "gcov.info"}) {
        SCOPED_TRACE(fmt::format("{}, {}, {} bytes", compiler, recorded, source.size()));
        const reach::LineMatch match = reach::match_lines(coverage_in(read(recorded)), map);
        EXPECT_EQ(match.stale.size(), is_stale ? 1U : 0U);
        EXPECT_EQ(match.matched.size(), is_stale ? 0U : 1U);
        EXPECT_EQ(match.files.at(0).has_value(), !is_stale);
      }
    }
  }
}

// Each file has one function, in lines 1 to 3.
struct SmallFile {
  std::string path;
  std::string function;
  uint64_t count = 0;
};

reach::LineMatch match_of(const std::vector<SmallFile>& recorded, const std::vector<SmallFile>& built) {
  LineCoverage coverage;
  for (const auto& [path, function, count] : recorded)
    coverage[path] = {{{function, {1, count}}}, {{1, count}, {2, count}, {3, count}}};
  symbols::SourceMap map;
  for (uint32_t i = 0; i < built.size(); ++i) {
    map.files.push_back(built[i].path);
    map.functions.push_back({.symbol = built[i].function, .name = built[i].function, .declared = {i, 1}});
    map.scopes.push_back({.function = i});
    map.scope_rows.push_back({uint64_t{i} * 16, i});
    for (uint32_t line = 1; line <= 3; ++line) map.line_rows.push_back({uint64_t{i} * 16 + line, {i, line}});
  }
  return reach::match_lines(coverage, map);
}

// For each built file, its count, or zero if it has no match.
std::vector<uint64_t> counts_of(const std::vector<SmallFile>& recorded, const std::vector<SmallFile>& built) {
  std::vector<uint64_t> counts;
  std::ranges::transform(match_of(recorded, built).files, std::back_inserter(counts),
                         [](const auto& file) { return file ? file->lines.at(2) : 0; });
  return counts;
}

TEST(MatchLines, PairsPathsByTheirEnds) {
  EXPECT_THAT(counts_of({{"C:/ci/a/util.c", "f", 1}, {"../b/./util.c", "f", 2}},
                        {{"/src/b/util.c", "f"}, {"/src/a/util.c", "f"}}),
              ElementsAre(2, 1));
  EXPECT_THAT(counts_of({{"/ci/a/util.c", "f", 1}, {"/ci/b/util.c", "f", 2}}, {{"/src/a/util.c", "f"}}),
              ElementsAre(1));
  EXPECT_THAT(counts_of({{"/src/myutil.c", "f", 1}}, {{"/src/util.c", "f"}}), ElementsAre(0));
}

TEST(MatchLines, SettlesATieByFunctionsOrNotAtAll) {
  EXPECT_THAT(counts_of({{"util.c", "g", 1}}, {{"/a/util.c", "f"}, {"/b/util.c", "g"}}), ElementsAre(0, 1));
  EXPECT_THAT(counts_of({{"util.c", "f", 1}}, {{"/a/util.c", "f"}, {"/b/util.c", "f"}}), ElementsAre(0, 0));
  EXPECT_THAT(counts_of({{"/ci/a/util.c", "f", 1}, {"/ci/b/util.c", "g", 2}}, {{"util.c", "g"}}), ElementsAre(2));
  EXPECT_THAT(counts_of({{"/ci/a/util.c", "f", 1}, {"/ci/b/util.c", "f", 2}}, {{"util.c", "f"}}), ElementsAre(0));
}

TEST(MatchLines, AddsUpOneFileFromTwoMachines) {
  EXPECT_THAT(counts_of({{"/ci/a/util.c", "f", 1}, {"/src/a/util.c", "f", 2}, {"/src/b/../a/util.c", "f", 4}},
                        {{"/src/a/util.c", "f"}}),
              ElementsAre(7));
}

TEST(MatchLines, TellsAnotherFileFromAnotherVersion) {
  const reach::LineMatch other_file = match_of({{"/src/b/util.c", "g"}}, {{"/src/a/util.c", "f"}});
  EXPECT_THAT(other_file.matched, IsEmpty());
  EXPECT_THAT(other_file.stale, IsEmpty());
  EXPECT_THAT(match_of({{"/ci/a/util.c", "g"}}, {{"/src/a/util.c", "f"}}).stale, ElementsAre("/ci/a/util.c"));
  // Two programs may use different functions of a header.
  EXPECT_THAT(match_of({{"/ci/a/util.h", "g"}}, {{"/src/a/util.h", "f"}}).stale, IsEmpty());
}

TEST(MatchLines, FindsEveryFileOfATreeThatMoved) {
  std::mt19937 random(5);
  for (int round = 0; round < 200; ++round) {
    std::set<std::string> paths;
    while (paths.size() < 6)
      paths.insert(
          fmt::format("{}{}util.c", random() % 2 == 0 ? "a/" : "b/", std::string("c/d/").substr(random() % 3 * 2)));
    std::vector<SmallFile> recorded;
    std::vector<SmallFile> built;
    for (const std::string& path : paths) {
      if (random() % 4 == 0) continue;
      recorded.push_back({"/ci/work/" + path, "f", built.size() + 1});
      built.push_back({"/home/me/" + path, "f"});
    }
    const std::vector<uint64_t> counts = counts_of(recorded, built);
    for (size_t i = 0; i < counts.size(); ++i) ASSERT_EQ(counts[i], i + 1) << built[i].path;
  }
}

}  // namespace
}  // namespace binsmith::test
