// Programs with the same nodes and edges that behave differently for where things lie. Each pair is run to show it.
#include <fmt/core.h>

#include "support/workspace.h"

namespace binsmith::test {
namespace {

class Placement : public Workspace {
 protected:
  // Each line of `files` is a name and a source. `a` and `b` are the compiler's arguments.
  void expect_different(const std::string& files, const std::string& flags, const std::string& a,
                        const std::string& b) const {
    write("files", files + '\n');
    sh(fmt::format(R"sh(while read -r name source; do echo "$source" >$name.c; done <files
      gcc -O2 -w {0} {1} -o a; SOURCE_DATE_EPOCH=1710000000 gcc -O2 -w {0} {2} -o b)sh",
                   flags, a, b));
    ASSERT_NE(run("./a").status, run("./b").status) << flags << ' ' << a;
    EXPECT_EQ(diff("a b").verdict(), "different") << flags << ' ' << a;
    EXPECT_EQ(diff("b a").verdict(), "different") << flags << ' ' << a;
  }
};

TEST_F(Placement, ABufferMayGrowIntoPadding) {
  const std::string files = R"(name char name[SIZE] INIT; void set(const char *text) { strcpy(name, text); }
    flag int flag INIT; int get(void) { return flag != FIRST; }
    count int count INIT; int visit(void) { return ++count; }
    clock long stamp INIT; long tick(void) { return ++stamp; }
    main int main(void) { set("guest"); visit(); tick(); return get(); })";
  expect_different(files, "-s -DINIT= -DFIRST=0", "-DSIZE=4 main.c count.c name.c flag.c clock.c",
                   "-DSIZE=6 main.c name.c flag.c count.c clock.c");
  expect_different(files, "-s -DINIT=={1} -DFIRST=1", "-DSIZE=4 main.c count.c name.c flag.c clock.c",
                   "-DSIZE=6 main.c name.c flag.c count.c clock.c");
}

TEST_F(Placement, AVectorMayLoseItsAlignment) {
  const std::string files = R"(wide float wide[4] __attribute__((aligned(16))) = {1}; int one(void) { return 1; }
    odd int odd = 1; int two(void) { return 2; }
    sums CONST float sums[N] __attribute__((aligned(ALIGN))) = {5}; int three(void) { return 3; }
    small const int small = 3;
    day const char *day(void) { return __DATE__; }
    last const float last[4] __attribute__((aligned(16))) = {9};
    main typedef float V __attribute__((vector_size(16))); extern V sums; V out; __attribute__((noipa)) void copy(V *v) { out = *v; } int main(void) { USE; return 0; })";
  for (const std::string use : {"-DUSE='copy(&sums)'", "-DUSE='out = sums'"}) {
    for (const std::string more : {" -DN=4", " -DN=5 -s"}) {
      expect_different(files, "-DCONST= " + use + more, "-DALIGN=16 main.c odd.c wide.c sums.c",
                       "-DALIGN=4 main.c wide.c odd.c sums.c");
      expect_different(files, "-DCONST= " + use + more, "-DALIGN=16 main.c wide.c odd.c sums.c day.c",
                       "-DALIGN=4 main.c wide.c odd.c sums.c day.c");
    }
    expect_different(files, "-DCONST=const -DN=4 " + use, "-DALIGN=16 main.c small.c last.c odd.c sums.c",
                     "-DALIGN=4 main.c last.c small.c odd.c sums.c");
  }
}

TEST_F(Placement, AThreadLocalVectorMayLoseItsAlignment) {
  const std::string files =
      R"(wide __thread float wide[4] __attribute__((aligned(16))) = {1}; int one(void) { return 1; }
    odd __thread int odd = 1; int two(void) { return 2; }
    sums __thread float sums[4] __attribute__((aligned(ALIGN))) = {5};
    more __thread int more[3] = {1};
    main typedef float V __attribute__((vector_size(16))); extern __thread V sums; V out; int main(void) { out = sums; return 0; })";
  expect_different(files, "", "-DALIGN=16 main.c wide.c sums.c odd.c more.c",
                   "-DALIGN=4 main.c wide.c odd.c sums.c more.c");
}

TEST_F(Placement, ATableThatTheLinkerGathersKeepsItsOrder) {
  const std::string files = R"(begin ENTRY begin[1] = {{0, 0}};
    allow ENTRY allow = {22, 1}; int one(void) { return USE(allow); }
    deny ENTRY deny = {22, 2}; int two(void) { return USE(deny) + 1; }
    end ENTRY end = {-1, 0};
    main extern struct rule begin[]; int main(void) { struct rule *r = begin; while (r->port != 22) ++r; return r->verdict; })";
  write("rule.h",
        "struct rule { int port, verdict; };\n#define ENTRY __attribute__((section(S), used)) CONST struct rule\n");
  for (const char* flags : {R"(-DS='".data.rules"' -DCONST= -D'USE(x)=7')",
                            R"(-DS='".rodata.rules"' -DCONST=const -D'USE(x)=7' -fPIC -rdynamic)",
                            R"(-DS='".data.rules"' -DCONST= -D'USE(x)=x.port++')",
                            R"(-DS='".data.rules"' -DCONST= -D'USE(x)=x.port++' -O0)",
                            R"(-DS='".data.rules"' -DCONST= -D'USE(x)=x.port++' -s)",
                            R"(-DS='".data_rules"' -DCONST= -D'USE(x)=x.port++')"}) {
    expect_different(files, std::string("-include rule.h ") + flags, "main.c begin.c allow.c deny.c end.c",
                     "main.c begin.c deny.c allow.c end.c");
  }
}

TEST_F(Placement, AGatheredTableNeedsNoEndMark) {
  const std::string files = R"(one ENTRY one = 1; int f(void) { return USE(one); }
    two ENTRY two = 2; int g(void) { return USE(two) + 1; }
    three ENTRY three = 3; int h(void) { return USE(three) + 2; }
    main extern int one[]; int main(int n, char **v) { return one[STEP]; })";
  const std::string entry = R"(-DENTRY='__attribute__((section(".data.set"))) int' )";
  for (const char* flags : {"-D'USE(x)=x'", "-D'USE(x)=x' -s", "-D'USE(x)=x' -fno-pie -no-pie"})
    expect_different(files, entry + flags, "-DSTEP=n main.c one.c two.c three.c",
                     "-DSTEP=n main.c one.c three.c two.c");
  expect_different(files, entry + "-DSTEP=-n -D'USE(x)=7'", "main.c two.c three.c one.c", "main.c three.c two.c one.c");
}

TEST_F(Placement, AFieldMayMoveBehindAPathOfAnotherLength) {
  const std::string files =
      R"(main struct { char path[40]; long x, y; } s = {FIELDS}; int main(int n, char **v) { printf("%s:%d", s.path, 3); return ((long*)s.path)[4 + n]; })";
  expect_different(files, "-s main.c", R"(-DFIELDS='"/b/t.c", 1, 0')", R"(-DFIELDS='"/build/two/t.c", 0, 1')");
}

TEST_F(Placement, ABiasedAddressMayLandAnywhereBeforeItsTable) {
  const std::string files = R"(samples const int samples[512] = {1}; int sample(int i) { return samples[i]; }
    masks const int masks[16] = {2}; int mask(int i) { return masks[i]; }
    rates const int rates[64] = {5, 6}; int rate(int i) { return rates[i] + 1; }
    fees const int fees[64] = {50, 60}; int fee(int i) { return fees[i] + 2; }
    main extern const int T[]; int main(int n, char **v) { volatile long year = BIAS + n; return READ; }
    read asm(".text; .globl get; .type get, @function; get: lea " S "(%rip), %rax; mov (%rax,%rdi,4), %eax; ret; .size get, .-get");)";
  const auto check = [&](const std::string& flags, int bias) {
    const auto arguments = [&](const char* first, const char* second) {
      return fmt::format(R"(-DBIAS={0} -DT={1} -DS='"{1}-4*{0}"' main.c read.c samples.c masks.c {1}.c {2}.c)", bias,
                         first, second);
    };
    expect_different(files, flags, arguments("rates", "fees"), arguments("fees", "rates"));
  };
  // In the neighbour, at its start, further on, and in no section.
  for (const int bias : {4, 16, 400, 5000})
    check("-fno-pie -no-pie -DREAD='T[year - BIAS]' -Wl,--gc-sections,-u,rate,-u,fee,-u,sample,-u,mask", bias);
  for (const char* flags : {"", "-s"}) check(std::string("-DREAD='get(year)' ") + flags, 400);
}

TEST_F(Placement, ABiasedAddressMayLandInAString) {
  const std::string files =
      R"(words const char *words(void) { return "a message that fills the space before the tables"; }
    rates const int rates[8] = {5, 6}; int rate(int i) { return rates[i]; }
    fees const int fees[16] = {50, 60}; int fee(int i) { return fees[i] + 1; }
    main extern const int T[]; __attribute__((noipa)) int at(const int *p, long i) { return p[i]; } int main(int n, char **v) { return at(T - 10, n + 10); })";
  for (const char* flags : {"", "-s -fno-pie -no-pie"})
    expect_different(files, flags, "-DT=rates main.c words.c rates.c fees.c", "-DT=fees main.c words.c fees.c rates.c");
}

TEST_F(Placement, CodeMayAskWhereThingsLie) {
  const std::string files = R"(x int x = 1; int get_x(void) { return x; }
    y long y = 2; int get_y(void) { return y + 1; }
    page char page[4096] __attribute__((aligned(4096))) = {1};
    buffer char buffer[100] __attribute__((aligned(ALIGN))) = {2};
    main extern char x, y, buffer[]; int get_x(), get_y(); int main(void) { char *volatile p = buffer; return ASK; })";
  for (const char* flags : {"-DASK='&x < &y'", "-DASK='&x - &y' -fno-pie -no-pie", "-DASK='get_x < get_y'"})
    expect_different(files, std::string("-DALIGN=32 buffer.c ") + flags, "main.c x.c y.c", "main.c y.c x.c");
  expect_different(files, "-DASK='(long)p % 4096 == 0'", "-DALIGN=4096 main.c page.c buffer.c x.c",
                   "-DALIGN=32 main.c page.c x.c buffer.c");
}

TEST_F(Placement, AssemblyMayRunIntoTheNextFunction) {
  const std::string files = R"(first asm(".text; .globl f; .type f, @function; f: mov $1, %eax; .size f, .-f");
    add asm(".text; .globl g; .type g, @function; g: add $2, %eax; ret; .size g, .-g");
    double asm(".text; .globl h; .type h, @function; h: add %eax, %eax; ret; .size h, .-h");
    main int main(void) { return f(); })";
  expect_different(files, "", "main.c first.c add.c double.c", "main.c first.c double.c add.c");
}

TEST_F(Placement, ADateDoesNotCoverForAnotherOfTwoEqualConstants) {
  const std::string files =
      R"(marks const int yes[2] = {1, 2}, no[2] = {1, 2}; int is_yes(const int *p) { return p == yes; } const int *other(void) { return no; }
    main extern const int yes[], no[]; int main(void) { puts(__DATE__); return is_yes(MARK); })";
  expect_different(files, "-s main.c marks.c", "-DMARK=yes", "-DMARK=no");
}

TEST_F(Placement, RelocationsThatAreNotReadMustMeanTheSameSymbols) {
  const auto object = [&](const std::string& calls) {
    return diff_pair(fmt::format(R"sh(echo "void lock(void), store(void); void update(void) {{ {} }}" >t.c
      clang -O2 -c -Wa,--crel,--allow-experimental-crel -frandom-seed=1 t.c -o $out
      printf 'cc %s\0' $side >c; llvm-objcopy --update-section .comment=c $out)sh",
                                 calls));
  };
  EXPECT_TRUE(is_equivalent(object("lock(); store();"), {"toolchain-version"}));
  EXPECT_EQ(object("$(pick 'lock(); store();' 'store(); lock();')").verdict(), "different");
}

TEST_F(Placement, AnObjectsSectionsKeepTheirOrder) {
  const auto object = [&](const std::string& source) {
    return diff_pair(
        fmt::format(R"sh(printf '%s\n' {} ".ident \"cc $side\"" | gcc -c -xassembler - -o $out)sh", source));
  };
  EXPECT_EQ(object(R"sh("$(pick '.section .rule.a,"a"; .long 1; .section .rule.b,"a"; .long 2' \
                             '.section .rule.b,"a"; .long 2; .section .rule.a,"a"; .long 1')")sh")
                .verdict(),
            "different");
}

TEST_F(Placement, TwoVersionsOfOneImportAreNotOne) {
  const std::string files =
      R"(old asm(".symver old, realpath@GLIBC_2.2.5"); char *old(char*, char*), *realpath(char*, char*); char *(*resolve[])(char*, char*) = {ORDER}; int one(void) { return 1; }
    main extern char *(*resolve[])(char*, char*); int main(void) { return !resolve[0]("/", 0); }
    other int two(void) { return 2; })";
  expect_different(files, "", "-DORDER=old,realpath main.c old.c other.c", "-DORDER=realpath,old main.c other.c old.c");
}

}  // namespace
}  // namespace binsmith::test
