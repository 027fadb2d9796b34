// The blockers planted in planted/, as each compiler and kind of coverage shows them.
#include <fmt/core.h>

#include "base/text.h"
#include "support/workspace.h"

namespace binsmith::test {
namespace {

class ReachBlockers : public Workspace {
 protected:
  ReachBlockers() {
    sh(R"(cp "$project"/tests/reach/planted/* . && mkdir corpus && cd corpus
      printf 'a plain text' >1; printf 'box of things here' >2; printf d >3; printf 'dog and cat' >4; printf xyz >5
      printf 'a line that is long enough for each loop that a compiler has unrolled.' >6)");
  }

  void expect_planted(const std::string& source, const std::string& coverage = "--corpus corpus") const {
    sh("binsmith reach app --json report.json " + coverage);
    // Each case's first line and the next one's, its marked line, and the mark.
    const std::string marks = sh(R"(awk -v OFS='\t' '
      function flush() { if (mark) print start, NR, line, mark; mark = ""; start = NR }
      /^\/\/ case / { flush() }
      sub(/.*\/\/ blocks /, "") { line = NR; mark = $0 }
      END { flush() }' )" + source +
                                 " | tee marks");
    const std::string tops = sh("jq -rR --slurpfile report report.json --arg source /" + source + R"jq( '
      (split("\t")[:2] | map(tonumber)) as [$first, $next] | $report[0].blockers
      | map(select((.file // "" | endswith($source)) and .line >= $first and .line < $next))[0]
      | "\(.line) \(.kind) \(.summary)"' marks)jq");
    const auto wanted = split_lines(marks);
    const auto found = split_lines(tops);
    ASSERT_GE(wanted.size(), 10U);
    ASSERT_EQ(found.size(), wanted.size());
    for (size_t at = 0; at < wanted.size(); ++at) {
      const auto [line, mark] = cut(cut(cut(trim(wanted[at], "\n"), '\t').second, '\t').second, '\t');
      const auto [kind, words] = cut(mark, ' ');
      EXPECT_THAT(std::string(found[at]), testing::StartsWith(fmt::format("{} {} ", line, kind)));
      EXPECT_THAT(std::string(found[at]), HasSubstr(std::string(words)));
    }
  }

  void expect_planted_in_c(const std::string& compiler) const {
    sh(compiler + " -g harness.c library.c -o app");
    expect_planted("library.c");
  }
};

TEST_F(ReachBlockers, LibFuzzerUnoptimised) { expect_planted_in_c("clang -O0 -fsanitize=fuzzer"); }
TEST_F(ReachBlockers, LibFuzzerOptimised) { expect_planted_in_c("clang -O2 -fsanitize=fuzzer"); }
TEST_F(ReachBlockers, Gcc) { expect_planted_in_c("gcc -O2 main.c"); }
TEST_F(ReachBlockers, FixedAddress) { expect_planted_in_c("gcc -O2 -no-pie -fno-pie main.c"); }
TEST_F(ReachBlockers, AArch64) { expect_planted_in_c("aarch64-linux-gnu-gcc -O2 main.c"); }

// The C library's tables point to each other many times over.
TEST_F(ReachBlockers, Static) { expect_planted_in_c("gcc -O2 -static main.c"); }

TEST_F(ReachBlockers, Lines) {
  sh(R"(gcc --coverage harness.c library.c main.c -o counted && ./counted corpus/*
    lcov -q -c -d . -o lines.info && gcc -g harness.c library.c main.c -o app)");
  expect_planted("library.c", "--coverage lines.info");
}

TEST_F(ReachBlockers, ClassesUnoptimised) {
  sh("clang++ -g -O0 -fsanitize=fuzzer classes.cc -o app");
  expect_planted("classes.cc");
}

TEST_F(ReachBlockers, ClassesOptimised) {
  sh("g++ -g -O2 classes.cc -x c main.c -o app");
  expect_planted("classes.cc");
}

TEST_F(ReachBlockers, TheDictionaryHasMagicsInTheOrderOfTheInput) {
  for (const char* level : {"-O0", "-O2"}) {
    sh(fmt::format(
        "gcc -g {} harness.c library.c main.c -o app && binsmith reach app --corpus corpus --dictionary words", level));
    EXPECT_THAT(lower_case(read("words")), HasSubstr(R"("\xca\xfe\xba\xbe")")) << level;
  }
}

// One small harness each, with the inputs "a" and "b".
class ReachVerdicts : public Workspace {
 protected:
  std::string summary_of(const std::string& compiler, const std::string& source) const {
    write("app.c", R"(#include <stdio.h>
#include <stdlib.h>
#define KEEP __attribute__((noinline))
#define WORK(name) KEEP int name(const char* p) { int sum = __LINE__; while (*p) sum = sum * 5 % (*p++ + 300); return sum; }
#line 1
)" + source + R"(
int main(void) { static char input[64]; fread(input, 1, 63, stdin); return !load(input); })");
    return sh(fmt::format(R"(mkdir -p corpus && printf a >corpus/a && printf b >corpus/b && {} -g -w app.c -o app
      binsmith reach app --corpus corpus --json report.json --dictionary words)",
                          compiler));
  }

  std::string query(const std::string& filter) const { return sh(fmt::format("jq -r '{}' report.json", filter)); }

  static constexpr std::array compilers = {"gcc -O0", "gcc -O2", "clang -O2"};
};

TEST_F(ReachVerdicts, AnObjectInUseKeepsItsOtherFunctions) {
  for (const char* compiler : compilers) {
    const std::string text = summary_of(compiler, R"(WORK(narrow_scan)
WORK(narrow_copy)
WORK(wide_scan)
WORK(wide_copy)
typedef int step(const char*);
struct encoding { step* scanners[2]; step* copy; long width; };
struct encoding narrow = {{narrow_scan, narrow_scan}, narrow_copy, 1}, wide = {{wide_scan, wide_scan}, wide_copy, 2};
struct encoding* encodings[] = {&narrow, &wide};
KEEP int load(const char* p) { return encodings[p[1] & 1]->scanners[p[0] & 1](p); })");
    EXPECT_THAT(text, testing::ContainsRegex("never chose wide, which holds wide_[a-z]+;")) << compiler;
    EXPECT_EQ(query("[.blockers[].blocked_functions[].name] | sort[]"), "wide_copy\nwide_scan\n") << compiler;
  }
}

TEST_F(ReachVerdicts, OnlyAnExitThatFailsMarksAnErrorPath) {
  for (const char* compiler : compilers) {
    summary_of(compiler, R"(WORK(work)
KEEP void serve(const char* p) { printf("%d", work(p)); exit(0); }
KEEP void give_up(int status) { puts("no"); exit(status); }
KEEP int load(const char* p) {
  if (p[0] == 'S') serve(p);
  if (p[1] == 'V') { printf("%d", p[2] * 77 / (p[3] + 1)); exit(0); }
  if (p[2] == 'X') { puts("bad"); exit(2); }
  if (p[3] == 'Y') give_up(p[4] + 3);
  return 0;
})");
    EXPECT_EQ(query(R"jq(.blockers | sort_by(.line)[] | "\(.line) \(.kind)")jq"),
              "5 constant\n6 constant\n7 error-path\n8 error-path\n")
        << compiler;
  }
}

// AArch64 has one branch for all the words, at the end of a chain of conditional comparisons.
TEST_F(ReachVerdicts, AnInlinedSignatureIsReadWhole) {
  for (const char* compiler : {"clang -O2", "clang -O2 --target=aarch64-linux-gnu"}) {
    for (const std::string signature : {"SIGNATURE", "A LONGER SIGNATURE THAN MOST"}) {
      if (signature.size() > 16 && !contains(compiler, "aarch64")) continue;  // x86-64 takes vectors for this one.
      summary_of(compiler, fmt::format(R"(WORK(work)
KEEP int load(const char* p) {{ return __builtin_memcmp(p, "{}", {}) == 0 ? work(p) + 1 : 0; }})",
                                       signature, signature.size()));
      EXPECT_THAT(read("words"), HasSubstr('"' + signature + '"')) << compiler;
    }
  }
}

// Only the comparison with 0x12345678 is in the way, whatever joins it to the other.
TEST_F(ReachVerdicts, AConditionOfTwoPartsNamesTheOneThatFails) {
  for (const char* compiler : {"clang -O2", "aarch64-linux-gnu-gcc -O2", "clang -O2 --target=aarch64-linux-gnu"}) {
    for (const char* other : {"&& b < 20", "&& b > -3", "&& (unsigned)b < 20", "&& (unsigned)b + 9 > 5", "&& b != 20",
                              "|| b > 20", "|| b < -3", "|| (unsigned)b > 20", "|| level == 2"}) {
      if (contains(compiler, "--target") && contains(other, "level")) continue;  // It gives that a branch of its own.
      summary_of(compiler, fmt::format(R"(WORK(work)
volatile int sink, one = 1;
KEEP void check(const char* p, int level) {{
  int a = ((int*)p)[0], b = ((int*)p)[1];
  if (a == 0x12345678 {}) work(p + 1), sink = work(p);
  sink = a ^ b;
}}
KEEP int load(const char* p) {{ return check(p, one), 1; }})",
                                       other));
      EXPECT_THAT(query(".blockers[0].summary"), HasSubstr(R"(compares the input with "xV4\x12" and)"))
          << compiler << other;
    }
  }
}

TEST_F(ReachVerdicts, OnlyWordsOfTheInputThatMustAllMatchAreASignature) {
  for (const char* compiler : {"clang -O2", "clang -O2 --target=aarch64-linux-gnu"}) {
    summary_of(compiler, R"(WORK(work)
volatile int sink;
struct state { int x, y; } state = {1, 2};
KEEP void own(const char* p, struct state* s) { int x = s->x, y = s->y; if (x == 3 && y == 4) sink = work(p); sink = x ^ y; }
KEEP void either(const char* p) {
  int a = ((int*)p)[0], b = ((int*)p)[1];
  if (a == 0x4c4c4c4c | b == 0x52525252) sink = work(p);
  sink = a ^ b;
}
KEEP void with_range(const char* p) {
  int n = p[20];
  if (__builtin_memcmp(p, "SIGNATURE", 9) == 0 && n < 20) sink = work(p);
  sink = n;
}
KEEP int load(const char* p) { own(p, &state); either(p); with_range(p); return 1; })");
    const std::string words = read("words");
    EXPECT_THAT(words, testing::AllOf(HasSubstr(R"("LLLL")"), HasSubstr(R"("RRRR")"), HasSubstr(R"("SIGNATURE")"),
                                      Not(HasSubstr(R"(\x03)"))))
        << compiler;
  }
}

TEST_F(ReachVerdicts, AConditionalComparisonMayNegateItsRegister) {
  summary_of("aarch64-linux-gnu-gcc -O2", R"(WORK(work)
KEEP int load(const char* p) {
  asm goto("cmp %w0, %w0; ccmn %w0, %w1, 0, eq; b.eq %l[matched]" : : "r"(*(int*)p), "r"(100) : "cc" : matched);
  return 1;
matched:
  return work(p) + 1;
})");
  EXPECT_THAT(query(".blockers[0].summary"), HasSubstr("with -100 and never matched"));
}

TEST_F(ReachVerdicts, TheProgramsOwnCodesAreNotTheInput) {
  for (const char* compiler : compilers) {
    const std::string text = summary_of(compiler, R"(WORK(work)
KEEP int first(const char* p) { return p[1] == 'x' ? -7 : 3; }
KEEP int second(const char* p) { return p[1] == 'y' ? 5 : 4; }
int (*states[])(const char*) = {first, second};
volatile int depth;
KEEP int load(const char* p) {
  if (states[p[0] & 1](p) == -7) return work(p) + 1;
  if (depth == 0x7fffffff) return work(p + 1) + 2;
  return 0;
})");
    EXPECT_THAT(text, testing::ContainsRegex("an indirect call .to (first, second|second, first). with -7"))
        << compiler;
    EXPECT_THAT(read("words"), Not(HasSubstr(R"(\xff)"))) << compiler;
  }
}

TEST_F(ReachVerdicts, TheUntakenSideIsALineOfTheSameFunction) {
  for (const char* compiler : compilers) {
    const std::string text = summary_of(compiler, R"(WORK(work)
static inline int twice(const char* p) { return work(p + 1) * work(p + 2); }
KEEP int load(const char* p) {
  if (p[0] != '\'') {
    return puts(p);
  }
  return twice(p);
})");
    EXPECT_THAT(text, HasSubstr(R"(app.c:4, compares the input with '\'' and never matched; it never went to line 7;)"))
        << compiler;
  }
}

TEST_F(ReachVerdicts, ACallThatClangMergedHasTheLineThatRan) {
  summary_of("clang -O2", R"(WORK(plain)
WORK(rare)
int (*steps[])(const char*) = {plain, rare};
volatile int mode, other;
KEEP int load(const char* p) {
  if (p[2] == '!') {
    other = puts(p);
    return steps[p[3] & 1](p);
  }
  mode = 2; return steps[p[1] & 1](p);
})");
  EXPECT_EQ(query(R"(.blockers[] | select(.kind == "indirect").line)"), "10\n");
}

TEST_F(ReachVerdicts, ASanitizersChecksBlockNothing) {
  for (const char* compiler : {"gcc", "clang"}) {
    for (const char* checks :
         {"address", "address -fsanitize-recover=address", "undefined", "undefined -fno-sanitize-recover=all"}) {
      summary_of(fmt::format("{} -O1 -fsanitize={}", compiler, checks), R"(WORK(work)
short fields[8];
KEEP int same(int x) { return x; } int (*volatile hook)(int) = same;
KEEP int load(const char* p) {
  for (int at = 0; at < 6; at++) fields[p[at] & 7] += p[at + 1];
  fields[p[1] & 7] = p[2] * fields[p[3] & 7];
  if (p[9] == 'Z') return work(p) * p[10] + p[11] * fields[p[12] & 7];
  return hook(p[4]) + p[5];
})");
      EXPECT_EQ(query(".blockers[].line"), "7\n") << compiler << ' ' << checks;
    }
  }
}

TEST_F(ReachVerdicts, AShortWayWithACheckInItIsNoCheck) {
  EXPECT_THAT(summary_of("gcc -O2 -fsanitize=address", R"(WORK(work)
KEEP int is_packed(const char* p) { return p[0] == 0x1f && p[1] == 0x7b; }
KEEP int load(const char* p) { return is_packed(p) ? work(p) + 1 : 0; })"),
              HasSubstr("1. load, app.c:3, compares the input with 0x1f"));
}

TEST_F(ReachVerdicts, ALineIsDescribedByTheWayThatItRanksFor) {
  EXPECT_THAT(summary_of("gcc -O0", R"(WORK(first) WORK(second) WORK(third)
int common(const char* p) { return first(p) + second(p) + third(p); }
int load(const char* p) {
  if (p[1] == 'A') return p[2] * p[3] + p[4] * p[5]; if (p[1] == 'B') return common(p);
  if (p[2] == 'C') return common(p);
  return 0;
})"),
              HasSubstr("app.c:4, compares the input with 'B'"));
  EXPECT_THAT(summary_of("gcc -O0", R"(WORK(first)
int load(const char* p) {
  if (p[1] == 'A') return p[2] * p[3] + p[4]; if (p[1] == 'B') return first(p); if (p[2] == 'B') return first(p);
  return 0;
})"),
              HasSubstr("app.c:3, compares the input with 'B'"));
}

TEST_F(ReachVerdicts, ASplitFunctionDoesNotLookRecursive) {
  summary_of("gcc -O2", R"(#define SHOW(at) printf("%d %d", p[at], at); printf("%d", p[at + 1]);
static int dump(const char* p) {
  if (p[0] != 'D') return 0;
  SHOW(1) SHOW(2) SHOW(3) SHOW(4) SHOW(5) SHOW(6) SHOW(7) SHOW(8)
  return 1;
}
KEEP int load(const char* p) { return dump(p) + dump(p + 1) + dump(p + 2); })");
  EXPECT_THAT(sh("binsmith reach app --why printf"), HasSubstr("dump (split-off part)"));
}

}  // namespace
}  // namespace binsmith::test
