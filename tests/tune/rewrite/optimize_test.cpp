#include <gtest/gtest.h>

#include "base/text.h"
#include "tune/rewrite/optimizing.h"

namespace binsmith::test {
namespace {

TEST_F(Optimize, CopiesOnlyWhatRanAndChangesTheBuildId) {
  build();
  const Json report = optimize_fully();
  EXPECT_EQ(report["rewritten"].text, report["ran"].text);
  EXPECT_THAT(new_symbols(), Not(HasSubstr("between")));
  EXPECT_NE(sh("readelf -n work | grep 'Build ID'"), sh("readelf -n fast | grep 'Build ID'"));
  const Json all = optimize("--profile counting.profile --all");
  EXPECT_EQ(all["rewritten"].text, all["functions"].text);
  expect_fields_of("optimize-1.json",
                   "<(binsmith optimize work -o fast --profile counting.profile --skip leaf --json -)");
}

TEST_F(Optimize, OrdersBlocksSoThatFewerBranchesAreTaken) {
  build();
  EXPECT_LT(after(optimize_fully(), "taken_branches") + 40000,
            after(optimize_without("order-blocks"), "taken_branches"));
}

TEST_F(Optimize, CountsTakenBranchesAsCallgrindDoes) {
  build("-fno-jump-tables");
  const Json report = optimize("--profile counting.profile --only step");
  const auto taken_in = [&](const std::string& program) {
    return std::stoll(
        sh("valgrind -q --tool=callgrind --collect-jumps=yes --dump-instr=yes --callgrind-out-file=calls ./" + program +
           R"( >/dev/null
      awk -F '[=/ ]' '/^(jump|jcnd)=/ { sum += $2 } END { print sum }' calls)"));
  };
  sh("strip -g work -o same && strip -g fast");
  const auto saved = static_cast<double>(before(report, "taken_branches") - after(report, "taken_branches"));

  EXPECT_GT(saved, 40000);
  EXPECT_NEAR(static_cast<double>(taken_in("same") - taken_in("fast")), saved, 2000);
}

TEST_F(Optimize, SplitsOffWhatNeverRanAndStillUnwindsThroughIt) {
  build();
  optimize_without("split-cold");
  EXPECT_THAT(new_symbols(), Not(HasSubstr("step.cold")));
  for (const bool is_copied : {true, false}) {
    is_copied ? optimize_without("leave-cold") : optimize_fully();
    EXPECT_EQ(contains(new_symbols(), "step.cold"), is_copied);
    EXPECT_THAT(sh("gdb -nx -batch -ex run -ex bt --args ./fast -5 2>&1"),
                testing::ContainsRegex("in step[^\n]*\n#[^\n]* in main"));
  }
}

TEST_F(Optimize, PutsCalleesBesideTheirCallers) {
  build();
  optimize_without("order-functions");
  EXPECT_THAT(new_symbols(), HasSubstr("leaf rare step "));
  optimize_fully();
  EXPECT_THAT(new_symbols(), testing::ContainsRegex("step leaf|leaf step"));
}

TEST_F(Optimize, AlignsHotLoops) {
  build("-fno-align-loops -fno-align-jumps");
  const std::string head = R"sh(objdump -d --no-show-raw-insn -j .binsmith.text fast | sed -n '/<main>:/,/ret/p' |
    awk '$2 == "jne" { print "0x" $3 }' | { read -r address && echo $((address % 32)); })sh";
  optimize_fully();
  EXPECT_EQ(sh(head), "0\n");
}

TEST_F(Optimize, ClonesJumpTablesThatItCanProve) {
  for (const char* flags : {"", "-fno-pic -no-pie"}) {
    sh("rm -f counting.profile");
    build(flags);
    const Json report = optimize_fully();
    EXPECT_EQ(report["cloned_tables"].text, "1") << flags;
    EXPECT_LT(after(report, "taken_branches") + 30000, after(optimize_without("clone-tables --all"), "taken_branches"));
  }
}

TEST_F(Optimize, ChecksAnIndexAndLeavesABaseThatIsNotProved) {
  write("work.s", R"(
    .macro cases name
    \name\()0: mov $10, %eax; ret
    \name\()1: mov $11, %eax; ret
    \name\()2: mov $12, %eax; ret
    .endm
    .globl other_index, other_base
    .type other_index, @function
    other_index: lea first(%rip), %rdx; cmp $1, %esi; ja a0
      mov %edi, %eax; movslq (%rdx,%rax,4), %rax; add %rdx, %rax; jmp *%rax
      cases a
    .size other_index, . - other_index
    .type other_base, @function
    other_base: lea second(%rip), %rdx; test %esi, %esi; jz 1f
      lea third(%rip), %rdx
    1: cmp $1, %edi; ja b0
      mov %edi, %eax; movslq (%rdx,%rax,4), %rax; add %rdx, %rax; jmp *%rax
      cases b
    .size other_base, . - other_base
    .globl returned_base
    .type returned_base, @function
    returned_base: lea fourth(%rip), %rax; call pick; cmp $1, %edi; ja c0
      movslq (%rax,%rdi,4), %rdx; add %rax, %rdx; jmp *%rdx
      cases c
    .size returned_base, . - returned_base
    .type pick, @function
    pick: lea fifth(%rip), %rax; ret
    .size pick, . - pick
    .section .rodata
    first: .long a0 - first, a1 - first, a2 - first
    second: .long b0 - second, b1 - second
    third: .long b1 - third, b2 - third
    fourth: .long c0 - fourth, c1 - fourth
    fifth: .long c1 - fifth, c0 - fifth
    .section .note.GNU-stack, "", @progbits
  )");
  write("work.c", R"c(#include <stdio.h>
    int other_index(int, int), other_base(int, int), returned_base(long);
    int main(void) {
      for (int i = 0; i < 6; ++i)
        printf("%d %d %d\n", other_index(i % 3, 0), other_base(i % 2, i / 3), returned_base(i % 2));
    })c");
  build("work.s");
  EXPECT_EQ(optimize_fully()["cloned_tables"].text, "1");
}

// The entry before the table is one that the clone lacks.
TEST_F(Optimize, AnIndexOutsideTheCloneReadsTheOldTable) {
  std::string functions, calls;
  for (const auto& [base, index, loaded] :
       {std::tuple("rdx", "rdi", "rdi"), {"r13", "r12", "rbp"}, {"rbp", "r9", "r12"}, {"r12", "rax", "r13"}}) {
    functions += fmt::format(R"(BEGIN(by_{2}); push %rbp; push %r12; push %r13
        mov %rdi, %{1}; lea table_{2}(%rip), %{0}; movslq (%{0},%{1},4), %{2}; add %{0}, %{2}; jmp *%{2}
      first_{2}: mov $10, %eax; jmp 1f
      second_{2}: mov $11, %eax
      1: pop %r13; pop %r12; pop %rbp; ret
      END(by_{2})
      .section .rodata; .long second_{2} - table_{2}; table_{2}: .long first_{2} - table_{2}, second_{2} - table_{2}, 0; .text
      )",
                             base, index, loaded);
    calls += fmt::format(R"(int by_{0}(long); for (long i = -1; i < 2; ++i) printf("%d ", by_{0}(i));)", loaded);
  }
  write_assembly(functions);
  write("work.c", "#include <stdio.h>\nint main(void) {" + calls + "}");
  build("code.S");
  EXPECT_EQ(optimize_fully()["cloned_tables"].text, "4");
  EXPECT_EQ(sh("./fast"), "11 10 11 11 10 11 11 10 11 11 10 11 ");
}

TEST_F(Optimize, PointersLeadToTheCopyAndStayEqual) {
  write("library.c", R"c(int after_the_start_files(void) { return 1; }
    int exported(int x) { return x * 3 + 1; }
    static int listed(int x) { return x * 5 + 1; }
    static int computed(int x) { return x * 7 + 1; }
    int (*table[])(int) = {exported, listed, computed};
    void* address_of_exported(void) { return exported; }
    void* address_of_computed(void) { return computed; })c");
  write("main.c", R"c(#include <dlfcn.h>
    #include <stdio.h>
    extern int (*table[3])(int), exported(int);
    void *address_of_exported(void), *address_of_computed(void);
    int main(void) {
      for (int i = 0; i < 3; ++i) printf("%d:%s ", table[i](1), *(unsigned char*)table[i] == 0xe9 ? "old" : "new");
      return table[0] != exported || table[0] != dlsym(0, "exported") || table[0] != address_of_exported() ||
             table[2] != address_of_computed();
    })c");
  for (const char* linker : {"bfd", "gold", "lld"}) {
    EXPECT_EQ(sh(fmt::format(
                  R"(mkdir -p fast && gcc -O2 -fno-toplevel-reorder -shared -fPIC -fuse-ld={0} library.c -o libtable.so
      binsmith optimize libtable.so --all -o fast/libtable.so >/dev/null
      gcc -O2 -fuse-ld={0} main.c -Lfast -ltable -o main && LD_LIBRARY_PATH=fast ./main)",
                  linker)),
              "4:new 6:new 8:old ")
        << linker;
  }
}

TEST_F(Optimize, APointerThatIsAlsoComputedFromADistanceStays) {
  write("work.c", R"c(int first(int x) { return x; }
    __attribute__((visibility("hidden"), noinline)) int chosen(int x) { return x * 3 + 1; }
    int (*volatile pointer)(int) = chosen;
    extern const int distances[] __attribute__((visibility("hidden")));
    __asm__(".section .rodata; .balign 4; distances: .long first - distances, chosen - distances; .text");
    int main(int count, char** arguments) { return pointer(1) != 4 || (void*)pointer != OTHER; })c");
  for (const char* flags :
       {"-DOTHER=chosen -mcmodel=large -Wl,-z,now", "'-DOTHER=(char*)distances + distances[count]'"}) {
    sh("rm -f counting.profile");
    build(flags);
    optimize_fully();
  }
}

TEST_F(Optimize, ACrashLogNamesCodeThatWasLeftBehind) {
  write("work.c", R"c(#include <execinfo.h>
    int first(int x) { return x; }
    __attribute__((noipa)) int parse(int x) { void* frame; if (x > 1) backtrace_symbols_fd(&frame, backtrace(&frame, 1), 1); return 0; }
    int main(int count, char** arguments) { return parse(count) * 2; })c");
  build("-rdynamic -s");
  optimize_fully();
  EXPECT_THAT(sh("./fast fail"), HasSubstr("(parse.old+"));
}

TEST_F(Optimize, CallsLibrariesWithoutTheirStubs) {
  build();
  const std::string stubs = "objdump -d -j .binsmith.text fast | grep -c 'call.*<printf@plt>' || true";
  optimize_fully();
  EXPECT_EQ(sh(stubs), "0\n");
  optimize_without("bypass-plt");
  EXPECT_EQ(sh(stubs), "1\n");
}

TEST_F(Optimize, AnExceptionIsCaughtInCodeThatWasLeftBehind) {
  write("throws.cpp", R"c(#include <cstdio>
    struct Noisy { ~Noisy() { std::puts("cleaned"); } };
    __attribute__((noipa)) void inner(int x) { Noisy noisy; if (x > 1) throw x; }
    int main(int count, char**) { try { Noisy noisy; inner(count); } catch (int x) { std::printf("caught %d\n", x); } })c");
  for (const char* compiler : {"g++", "clang++"}) {
    sh(fmt::format("{} -O2 -w throws.cpp -o old && binsmith optimize old -o new --train {{}} --rounds 0", compiler));
    EXPECT_EQ(sh("./new throw"), "cleaned\ncleaned\ncaught 2\n") << compiler;
  }
}

TEST_F(Optimize, ReachesPastHugeDataThroughVeneers) {
  sh(fmt::format(R"(echo 'char huge[200 << 20];' >huge.c && {0}-gcc -O2 work.c huge.c -o work && {1}./work >expected
                    binsmith instrument work -o counting && {1}./counting | cmp - expected
                    binsmith optimize work -o fast --profile counting.profile && {1}./fast | cmp - expected)",
                 aarch64.name, aarch64.runner));
  EXPECT_EQ(calls("work counting.profile", "step"), "50000");
}

TEST_F(Optimize, TakesNoBranchToSkipColdCodeOnAArch64) {
  sh(fmt::format(R"({0}-gcc -O2 work.c -o work && binsmith instrument work -o counting && {1}./counting >expected
                    binsmith optimize work -o fast --profile counting.profile && {1}./fast | cmp - expected)",
                 aarch64.name, aarch64.runner));
  const std::string hot_path =
      sh(aarch64.name + "-objdump -d -j .binsmith.text --disassemble=step fast | sed '/\\bret\\b/q'");
  EXPECT_THAT(hot_path, HasSubstr("<leaf>"));
  EXPECT_THAT(hot_path, Not(HasSubstr("step.cold")));
}

TEST_F(Optimize, LeavesAnInterpreterInPlace) {
  write("work.c", R"c(#include <stdio.h>
    __attribute__((noipa)) int add(int x) { return x + 3; }
    __attribute__((noipa)) int interpret(const char* code) {
      static void* const labels[] = {&&stop, &&plus, &&twice};
      int value = 0;
      goto *labels[*code++];
      plus: value = add(value); goto *labels[*code++];
      twice: value *= 2; goto *labels[*code++];
      stop: return value;
    }
    int main(void) { int sum = 0; for (int i = 0; i < 999; ++i) sum += interpret("\1\2\1\2"); printf("%d", sum); })c");
  build();
  EXPECT_THAT(optimize_fully()["skipped"].spelled(), testing::MatchesRegex(R"(.*"interpret".*"interpreter".*)"));
  EXPECT_NE(sh("objdump -d --disassemble=interpret work | grep call"),
            sh("objdump -d --disassemble=interpret fast | grep call"));
}

TEST_F(Optimize, MapsNewCodeToItsSourceLines) {
  build();
  optimize_fully();
  const std::string first = "--function leaf --json - | jq -c '[.. | objects | select(.text)][0] | ";
  EXPECT_EQ(sh("binsmith inspect fast " + first + "[.origin, .line]'"),
            sh("binsmith inspect work " + first + "[.address, .line]'"));
  EXPECT_THAT(sh("binsmith inspect fast --function leaf"), HasSubstr("work.c:5"));
}

TEST_F(Optimize, TrainsProgramsAndLibrariesInOneStep) {
  build();
  sh(R"(mkdir "it's here" && TMPDIR="it's here" binsmith optimize work -o fast --train '{} && "{}" && test -d '"'{dir}'"
        ./fast | cmp - expected && rmdir "it's here"
        gcc -O2 -shared -fPIC -Dmain=work -Wl,-soname,libwork.so.1 work.c -o libwork.so.1.2
        echo 'int work(int, char**); int main(void) { work(1, 0); }' | gcc -x c - -x none libwork.so.1.2 -o driver
        binsmith optimize libwork.so.1.2 -o libwork.so.1 --train 'LD_LIBRARY_PATH={dir} ./driver'
        LD_LIBRARY_PATH=. ./driver | cmp - expected
        mkdir bin lib && cp libwork.so.1 lib
        echo 'int work(int, char**); int main(void) { work(1, 0); }' >driver.c
        gcc driver.c lib/libwork.so.1 -Wl,-rpath,'$ORIGIN/../lib' -o bin/driver
        binsmith optimize bin/driver -o bin/fast --train {} && bin/fast | cmp - expected)");
  expect_refusal("binsmith optimize <(cat bin/driver) -o none --train {}", "is in no folder: give the file itself");
  expect_refusal("binsmith optimize work -o none --train './work'", "needs {}");
  expect_refusal("binsmith optimize work -o none --train '{} && exit 3'", "exited with 3");
  expect_refusal("binsmith optimize work -o none --train 'ls {}'", "never loaded");
  sh("test ! -e none");
}

TEST_F(Optimize, ChecksAndTimesTheResultOfTraining) {
  build();
  EXPECT_GT(after(optimize("--train '{} >>runs' --rounds 2"), "time_us"), 0U);
  EXPECT_EQ(sh("wc -l <runs; rm runs"), "5\n");
  optimize("--train '{} >>runs' --rounds 0");
  EXPECT_EQ(sh("wc -l <runs"), "1\n");
  expect_refusal("binsmith optimize work -o none --train '{} && ! grep -q binsmith.map {}'",
                 "but not with the original");
  sh("test ! -e none && binsmith optimize work -o fast --train '{} && cat >>copies' --rounds 1 <expected");
  EXPECT_EQ(read("copies"), sh("cat expected expected expected"));
  EXPECT_THAT(sh("echo 1 | binsmith optimize work -o fast --train '{} && cat'"), HasSubstr("standard input again"));
  EXPECT_THAT(sh("true | binsmith optimize work -o fast --train {}"), HasSubstr("Time, best of"));
  EXPECT_THAT(sh("binsmith optimize work -o fast --train '{} && mkdir once'"), HasSubstr("the result is not checked"));
  EXPECT_THAT(sh("binsmith optimize work -o fast --train '{} && wc -c <{}'"), HasSubstr("printed something else"));
}

TEST_F(Optimize, TheManualsRecipesShipAnOptimizedProgram) {
  build();
  sh(R"sh(block() { sed -n "/^\`\`\`$1\$/,/^\`\`\`\$/p" $project/docs/recipes.md | sed '1d; $d'; }
    { echo 'cmake_minimum_required(VERSION 3.16)'; echo 'project(app C)'; echo 'add_executable(app work.c)'; block cmake; } >CMakeLists.txt
    touch typical-input
    cmake -B build && cmake --build build && cmake --install build --prefix installed
    sed 's/sink += 3/sink += 2 + 1, leaf(0)/' work.c >next.c
    mkdir -p debian/app/usr/bin && gcc -O2 -g -fno-reorder-blocks-and-partition next.c -o debian/app/usr/bin/app && cp counting.profile debian/app.profile
    block make >debian/rules && make -f debian/rules
    for app in installed/bin/app debian/app/usr/bin/app; do $app | cmp - expected && grep -q binsmith.text $app; done)sh");
}

TEST_F(Optimize, TrainsACopyInWhichSkippedFunctionsAreLeftAlone) {
  build();
  sh(R"sh(start() { objdump -d --disassemble=leaf -j .text "$1" | tail -n +8; }
          binsmith optimize work -o fast --skip leaf --train '{} && cp {} copy'
          cmp <(start work) <(start copy))sh");
}

TEST_F(Optimize, LeavesNothingOfItsTrainingWhenStopped) {
  build();
  for (const std::string signal : {"TERM", "HUP"}) {
    EXPECT_EQ(sh(R"sh(mkdir -p scratch; rm -f inner
      TMPDIR=scratch binsmith optimize work -o fast --train '{}; setsid sh -c "echo \$\$ >inner; exec sleep 99"; :' >&2 &
      eventually test -s inner
      kill -)sh" +
                 signal + R"sh( $!
      wait $! || kill -l $?
      ls -A scratch; test ! -e "/proc/$(<inner)" -a ! -e fast)sh"),
              signal + "\n");
  }
  sh(R"sh(! binsmith optimize work -o fast --train '{}; sleep 99 & echo $! >inner; false'; test ! -e "/proc/$(<inner)")sh");
}

TEST_F(Optimize, TakesNoUnknownOptionForAShortOne) {
  build();
  expect_refusal("binsmith optimize work -o none --all -hugify", "optimize has no option -hugify");
  expect_refusal("binsmith optimize work -o none --all -optimize-more", "named twice");
  expect_refusal("binsmith diff -html page work work", "diff has no option -html");
  sh("binsmith optimize work -all -output=-hot && binsmith optimize work --all -o -hotter && test -x ./-hot -a -x "
     "./-hotter");
}

TEST_F(Optimize, ListsEveryOptionInItsManual) {
  EXPECT_EQ(
      sh(R"(binsmith optimize --help | grep -oE '^  (-.,)?--[a-z-]+' | sed 's/.*--/-/; /-help/d' >options && test -s options
                  while read -r option; do grep -qF -- "$option" $project/docs/optimize.md || echo $option; done <options)"),
      "");
}

}  // namespace
}  // namespace binsmith::test
