// How changed functions are ranked, named and described.
#include <fmt/core.h>

#include "support/workspace.h"

namespace binsmith::test {
namespace {

using testing::ContainsRegex;

// The functions in their order, with a mark on those that differ only in line numbers.
std::string ranking_of(const Report& report) {
  std::string text;
  for (const Json& function : report.json["functions"].items)
    text += fmt::format("{}{} ", function["name"].text, function["only_line_numbers"].text == "true" ? "~" : "");
  return text;
}

class LineNumbers : public Workspace, public testing::WithParamInterface<const char*> {
 protected:
  // B's lines lie 200 further down.
  Report diff_source(const std::string& source) const {
    write("body.c", source);
    return diff_pair(fmt::format(R"sh(
      {{ echo '#include <assert.h>
        void *allocate(long, const char *, int); void note(const char *, const char *, int); int set(const char *, int);'
        echo "#line $(pick 1 201)"; cat ../body.c; }} >l.c
      {} -DCHOSEN=$(pick 16 32) -DBELOW=$(pick '<' '<=') -shared -fPIC l.c -o $out)sh",
                                 GetParam()));
  }
};

TEST_P(LineNumbers, AreCountedApartAndStaySubstantive) {
  const Report report = diff_source(R"(
    int asserts(int *p) { assert(p); return *p; }
    void logs(void) { note(__FILE__, __func__, __LINE__ + 10); }
    void loops(int n) { while (n-- > 0) { allocate(n, __FILE__, __LINE__);
                                          allocate(8, __FILE__, __LINE__); } }
    int fits(unsigned n, unsigned size) { return n BELOW size; }
  )");
  EXPECT_EQ(ranking_of(report), "fits asserts~ logs~ loops~ ");
  EXPECT_TRUE(is_different(report, {"code"}, "changed, and 3 only in line numbers: fits"));
}

TEST_P(LineNumbers, AreNotTheOtherNumbersOfSuchACall) {
  EXPECT_THAT(ranking_of(diff_source(R"(
    void *sized(void) { return allocate(CHOSEN, __FILE__, __LINE__); }
    int setting(int *p) { assert(p); return set("timeout", CHOSEN); }
    int chmod(const char *, unsigned);
    int opens(void) { return chmod("parser.c", CHOSEN); }
    void warns(void) { note(__FILE__, __func__, CHOSEN / 8); }
    int admin(void) { return set("admin", CHOSEN); }
  )")),
              testing::AllOf(HasSubstr("sized "), HasSubstr("setting "), HasSubstr("opens "), HasSubstr("warns "),
                             HasSubstr("admin ")));
}

INSTANTIATE_TEST_SUITE_P(Compilers, LineNumbers,
                         testing::Values("gcc -O0", "gcc -O2", "clang -O2", "aarch64-linux-gnu-gcc -O2"));

using ChangedFunctions = Workspace;

TEST_F(ChangedFunctions, ShowNoLineNumbersBesideARealChange) {
  build_pair(R"sh(
    { echo "#include <assert.h>
      void step(int);
      #line $(pick 4369 8738)
      int scale(int *p) { assert(p); step(*p * $(pick 1001 1003));"; seq -f 'step(%g);' 9; echo 'return 0; }'; } >l.c
    gcc -O2 -shared -fPIC l.c -o $out)sh");
  const std::string text = run("binsmith diff a b --text -").out;
  EXPECT_THAT(text, testing::AllOf(HasSubstr("$0x3eb"), HasSubstr("[ 1 changed line number left out ]")));
  EXPECT_THAT(text, Not(ContainsRegex("0x2222|0x1111")));
}

TEST_F(ChangedFunctions, NeverShowAChangedLineNumberAsContext) {
  build_pair(R"sh(echo "void note(const char *, int, int);
    void f(void) { note(\"l.c\", $(pick 4369 8738), 7); note(0, 0, $(pick 1 2)); }" | gcc -O2 -shared -fPIC -xc - -o $out)sh");
  EXPECT_THAT(run("binsmith diff a b --text -").out, HasSubstr("-movl $0x1111, %esi\n│ +movl $0x2222, %esi"));
}

TEST_F(ChangedFunctions, OfOneNameAreListedForEachFileUnlessTheyAreCopies) {
  build_pair(R"sh(
    for tool in x:1 y:2 z:2; do
      echo "int puts(const char *); int main(void) { $(pick '' "$(seq -f 'puts("step %g");' ${tool#*:})") }" | gcc -O2 -xc - -o root/${tool%:*}
    done; tarball . >$out)sh");
  EXPECT_EQ(sh("binsmith diff a b | grep -o '· . › main' || true"), "· y › main\n· x › main\n");
}

TEST_F(ChangedFunctions, PutANewCallAndANewConditionBeforeAFieldThatMoved) {
  const Report report = diff_pair(R"sh(
    echo "struct s { int $(pick 'a, b' 'b, a'); }; int work(int), puts(const char *);
      int reads(struct s *s) { return s->a; }
      int bounded(int n, int size) { if (n $(pick '<' '<=') size) work(n); return 0; }
      int checked(int n) { $(pick '' 'if (n < 0) return puts("negative size") + work(n + 1) + work(n + 2);') return n; }" >l.c
    gcc -O1 -shared -fPIC l.c -o $out)sh");
  ASSERT_EQ(ranking_of(report), "checked bounded reads ");
  EXPECT_THAT(report.json["functions"].items[0]["change"].text,
              ContainsRegex(R"(^\+[0-9]+ bytes; now calls puts, work; now uses "negative size"$)"));
  EXPECT_EQ(report.json["functions"].items[1]["change"].text, "tests another condition");
}

TEST_F(ChangedFunctions, ShowAStringWholeThoughAnotherSharesItsEnd) {
  build_pair(R"sh(printf %s 'int put(const char *); int line(void) { return put("\n"); }
    int header(void) { return put("\r\n") + '$(pick 1 2)'; }' | gcc -O2 -shared -fPIC -xc - -o $out)sh");
  EXPECT_THAT(run("binsmith diff a b --text -").out, HasSubstr(R"(leaq "\r\n"(%rip))"));
}

TEST_F(ChangedFunctions, PutTheHeaviestFileFirst) {
  build_pair(R"sh(
    echo "int attach(int x) { return x * $(pick 3 5); }" | gcc -O1 -shared -xc - -o root/attic.so
    for n in $(seq 20); do echo "int step$n(int x) { return (x ^ $n) * $(pick 23 25); }"; done | gcc -O1 -shared -xc - -o root/core.so
    tarball . >$out)sh");
  EXPECT_THAT(run("binsmith diff a b").out, ContainsRegex("code changed \\(2 files\\)\n  core.so"));
}

TEST_F(ChangedFunctions, ShowTheInstructionsOfOneThatWasAdded) {
  build_pair(R"sh(echo "int level(int x) { return x + 1; } $(pick '' 'int check(int x) { return x == 0x5eed77; }')" |
    gcc -O2 -shared -fPIC -xc - -o $out)sh");
  EXPECT_THAT(run("binsmith diff a b --text -").out, HasSubstr("+cmpl $0x5eed77, %edi"));
}

const std::string meter = R"sh(
  cat >meter.c <<END
int puts(const char *);
__attribute__((noipa)) static int quota(int x) {
  puts("over the quota");
  return x * $(pick 250 975);
}
int charge(int x) { return quota(x) + 1; }
END
  gcc -g -O1 -shared -fPIC -Wl,--build-id meter.c -o whole.so
  id=$(readelf -n whole.so | awk '/Build ID/ { print $3 }')
  by_id=usr/lib/debug/.build-id/${id:0:2}/${id:2}.debug
  strip whole.so -o meter.so && objcopy --only-keep-debug whole.so meter.debug
)sh";

class Names : public Workspace {
 protected:
  // Of the function that changed in meter.so.
  std::string name_and_line(const std::string& arguments) const {
    const Report report = diff(arguments);
    const std::vector<Json>& functions = report.json["functions"].items;
    return functions.size() == 1 ? functions[0]["name"].text + " " + functions[0]["source"].text : report.lines();
  }
};

TEST_F(Names, ComeWithLinesFromTheProgramsOwnDebugInformation) {
  build_pair(meter + "cp whole.so $out");
  EXPECT_EQ(name_and_line("a b"), "quota meter.c:4");
  EXPECT_THAT(run("binsmith diff a b --text -").out, ContainsRegex("\\+imull \\$0x3cf, [^\n]*  ; meter.c:4"));
  build_pair(meter + "gcc -g -O1 -ffunction-sections -c meter.c -o $out");
  EXPECT_EQ(name_and_line("a b"), "quota meter.c:4");
  build_pair(meter + "objcopy --strip-all --keep-section='.debug*' whole.so $out");
  EXPECT_EQ(name_and_line("a b"), "quota meter.c:4");
}

TEST_F(Names, ComeFromADebugFileInTheSameArchive) {
  build_pair(meter + "install -D meter.debug root/$by_id && cp meter.so root/ && tarball . >$out");
  EXPECT_EQ(name_and_line("a b"), "quota meter.c:4");
}

TEST_F(Names, ComeFromADebugPackageBesideThePackage) {
  build_pair(meter + R"sh(
    cp meter.so root/ && deb_records && debball >../meter_$(pick 1 2)_amd64.deb
    rm -r root && install -D meter.debug root/$by_id && deb_records && debball >../meter-dbgsym_$(pick 1 2)_amd64.deb
    touch $out)sh");
  EXPECT_EQ(name_and_line("meter_1_amd64.deb meter_2_amd64.deb"), "quota meter.c:4");
  sh("mkdir away && mv *dbgsym* away/");
  EXPECT_THAT(name_and_line("meter_1_amd64.deb meter_2_amd64.deb"), Not(HasSubstr("quota")));
  EXPECT_EQ(name_and_line("meter_1_amd64.deb meter_2_amd64.deb --debug-dir away"), "quota meter.c:4");
  EXPECT_EQ(name_and_line("meter_1_amd64.deb meter_2_amd64.deb --debug-dir away/meter-dbgsym_2_amd64.deb"),
            "quota meter.c:4");
}

TEST_F(Names, ComeFromAnyFolderOfDebugDir) {
  build_pair(meter + R"sh(objcopy --add-gnu-debuglink=meter.debug meter.so $out
    install -D meter.debug ../symbols/$side/deep/meter.debug)sh");
  EXPECT_EQ(name_and_line("a b --debug-dir symbols"), "quota meter.c:4");
  const Outcome missing = run("binsmith diff a b --debug-dir nowhere");
  EXPECT_EQ(missing.status, 2);
  EXPECT_THAT(missing.err, HasSubstr("nowhere"));
}

TEST_F(Names, ComeFromMiniDebugInfo) {
  build_pair(
      meter +
      "strip -g meter.debug && xz meter.debug && objcopy --add-section .gnu_debugdata=meter.debug.xz meter.so $out");
  EXPECT_EQ(name_and_line("a b"), "quota ");
}

TEST_F(Names, NeverComeFromTheDebugFileOfAnotherBuildOrADamagedOne) {
  build_pair(meter + R"sh(cp meter.so $out
    gcc -g -O2 -shared -fPIC -Wl,--build-id meter.c -o other.so && install -D other.so ../symbols/$by_id
    head -c 3000 meter.debug >../symbols/$side.debug)sh");
  const Report report = diff("a b --debug-dir symbols");
  EXPECT_TRUE(is_different(report, {"code"}, "changed: function_"));
  EXPECT_EQ(report.json["functions"].items.at(0)["description"].text, R"(uses "over the quota", called by charge)");
}

TEST_F(Names, FromDebugFilesDoNotChangeTheVerdict) {
  build_pair(R"sh(
    echo "#define APART __attribute__((noipa)) static
      int puts(const char *); APART int $(pick up down)(int x) { return x + 1; } APART int $(pick down up)(int x) { return x * 7; }
      int main(int c) { puts(\"built \" __DATE__ \" \" __TIME__); return $(pick up down)(c) - $(pick down up)(c); }" >m.c
    SOURCE_DATE_EPOCH=$(pick 1700000011 1710000012) gcc -g -O1 -Wl,--build-id m.c -o m
    strip m -o $out && install -D m ../symbols/$side.debug)sh");
  EXPECT_TRUE(is_equivalent(diff("a b --debug-dir symbols"), {"embedded-timestamp"}));
}

TEST_F(Names, AreGivenForThreadLocalVariables) {
  const std::string library = R"sh( | gcc -O1 -shared -fPIC -xc - -o $out)sh";
  EXPECT_THAT(diff_pair(R"sh(echo "__thread int first = 1, retries = $(pick 3 4), last = 5;")sh" + library).lines(),
              HasSubstr("thread-local retries: "));
  EXPECT_THAT(diff_pair(R"sh(echo "__thread int first; __thread char room[$(pick 64 96)];")sh" + library).lines(),
              HasSubstr("thread-local room: "));
}

}  // namespace
}  // namespace binsmith::test
