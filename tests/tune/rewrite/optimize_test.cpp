#include <gtest/gtest.h>

#include "tune/rewrite/rewriting.h"

namespace binsmith::test {
namespace {

class Optimize : public Rewriting {
 protected:
  // The compiler is told that the rare way is the likely one.
  Optimize() {
    write("work.c", R"c(#include <stdio.h>
      #include <stdlib.h>
      #define KEEP __attribute__((noipa))
      volatile int sink;
      KEEP int leaf(int x) { return x + 1; }
      KEEP void rare(int x) { sink = x; }
      KEEP int between(int x) { for (int i = 0; i < x; ++i) sink += i; return x; }
      KEEP int step(int x) {
        if (__builtin_expect(x < 0, 1)) { rare(x); rare(x + 1); abort(); }
        if (__builtin_expect(x % 64 == 0, 1)) rare(x);
        return leaf(x) + 1;
      }
      KEEP int choose(unsigned x) {
        switch (x % 9) {
          case 0: sink += 3; break;  case 1: sink ^= 5; break;  case 2: sink *= 7; break;
          case 3: sink -= 11; break; case 4: sink |= 13; break; case 5: sink &= 17; break;
        }
        return sink;
      }
      int main(int count, char** arguments) {
        int sum = 0;
        for (int i = count > 1 ? atoi(arguments[1]) : 0; i < 50000; ++i) sum += step(i) % 7 + choose(i) % 5;
        printf("%d\n", sum);
      })c");
  }

  void build(const std::string& flags = "") const {
    sh("gcc -O2 -g -fno-reorder-blocks-and-partition -fno-toplevel-reorder " + flags + R"( work.c -o work
       binsmith instrument work -o counting && ./counting >expected)");
  }

  Json optimize(const std::string& options) const {
    Json report = json_of("binsmith optimize work -o fast --json - " + options);
    sh("./fast | cmp - expected");
    return report;
  }

  Json optimize_without(const std::string& pass) const {
    return optimize("--profile counting.profile --without " + pass);
  }
  Json optimize_fully() const { return optimize("--profile counting.profile"); }
  static uint64_t after(const Json& report, std::string_view figure) {
    return std::stoull(report[figure]["after"].text);
  }
  static uint64_t before(const Json& report, std::string_view figure) {
    return std::stoull(report[figure]["before"].text);
  }
  std::string new_symbols() const { return sh("nm -n fast | awk '$2 == \"W\" { printf \"%s \", $3 }'"); }
};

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
  optimize_fully();
  EXPECT_THAT(new_symbols(), HasSubstr("step.cold"));
  EXPECT_THAT(sh("gdb -nx -batch -ex run -ex bt --args ./fast -5 2>&1"),
              testing::ContainsRegex("in step[^\n]*\n#[^\n]* in main"));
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

TEST_F(Optimize, LeavesATableWhoseIndexOrBaseIsNotProved) {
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
  EXPECT_EQ(optimize_fully()["cloned_tables"].text, "0");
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

TEST_F(Optimize, TakesBoltsProfilesAndOptions) {
  build();
  const Json ours = optimize_fully();
  sh(R"(binsmith profile export work counting.profile --fdata counts; { printf '\357\273\277'; sed 's/$/\r/' counts; } >saved)");
  for (const std::string file : {"counts", "saved"}) {
    const Json theirs =
        optimize("-data=" + file + " -reorder-blocks=ext-tsp -reorder-functions=cdsort -split-functions -icf=1");
    EXPECT_NEAR(static_cast<double>(after(theirs, "taken_branches")),
                static_cast<double>(after(ours, "taken_branches")), 10);
  }
  EXPECT_THAT(run("binsmith optimize work -o fast -data=counts -use-gnu-stack").err, HasSubstr("needless"));
  EXPECT_EQ(before(optimize("--profile counts --profile counting.profile"), "taken_branches") / 100,
            before(ours, "taken_branches") * 2 / 100);
}

// Made-up records, in the forms that perf prints.
TEST_F(Optimize, TakesSamplesAndBranchRecordsFromPerf) {
  build();
  sh(R"sh(at() { printf %x $((0x550000000000 + 0x$1)); }
    leaf=$(nm work | awk '$3 == "leaf" { print $1 }') step=$(nm work | awk '$3 == "step" { print $1 }')
    call=$(objdump -d work | awk '/call.*<leaf>/ { print substr($1, 1, length($1) - 1) }')
    map="work 7 1.0: PERF_RECORD_MMAP2 7/7: [0x550000001000(0x1000) @ 0x1000 fe:00 1 0]: r-xp /opt/work"
    other="work 7 1.1: 1000 cycles:u: 7f0000001234 puts+0x4 (/lib/libc.so.6)"
    printf '%s\n' "$map" "$other" "work 7 1.2: 1000 cycles:u: $(at $leaf) [unknown] (/opt/work)" >mapped
    printf '%s\n' "$other" "work 7 1.2: 1000 cycles:u: $(at $leaf) leaf+0x0 (/opt/work)" >named
    printf 'work 7 1.2: 1000 cycles:u:\n\t%s leaf+0x0 (/opt/work)\n\t%s step+0x0 (/opt/work)\n\n' $leaf $step >chained
    printf '%s\n' "$map" " $(at $leaf) 0x$(at $call)/0x$(at $leaf)/P/-/-/1 0x7f0000001234/0x$(at $step)/P/-/-/3" >branches
    printf '%s\n' "0 PERF_RECORD_MMAP -1/0: [0xffff0000(0x10) @ 0]: x [kernel]" "$map" "7 $(at $leaf)" >bare
    echo "work 7 1.2: 1000 cycles:u: $(at $leaf) n::hot+0x0 (/opt/work)" | cat named - >unplaced
    printf '%s\n' "$other" >elsewhere)sh");
  for (const std::string file : {"mapped", "named", "chained", "bare"}) {
    optimize("--profile " + file);
    EXPECT_EQ(new_symbols(), "data_start leaf ") << file;
  }
  EXPECT_EQ(optimize("--profile branches")["rewritten"].text, "2");
  expect_refusal("binsmith optimize work -o none --profile elsewhere", "none of its 1 sample");
  expect_refusal("binsmith optimize work -o none --profile unplaced", "--show-mmap-events");
}

TEST_F(Optimize, RefusesAnEmptyForeignOrDamagedProfile) {
  build();
  sh(R"(gcc -O0 work.c -o other && binsmith instrument other -o other.counting && ./other.counting
        binsmith profile export other other.counting.profile --fdata foreign
        : >empty; head -c 200 counting.profile >cut; echo 'no_lbr' >header
        binsmith profile export work counting.profile --fdata - | sed '3s/ 0 [0-9]*$//' >damaged)");
  for (const auto& [file, mention] : {std::pair("other.counting.profile", "another build"),
                                      {"foreign", "another build"},
                                      {"empty", "empty: it is empty"},
                                      {"cut", "truncated"},
                                      {"header", "no code of work"},
                                      {"damaged", "line 3"},
                                      {"work.c", "neither"},
                                      {"work", "neither"}})
    expect_refusal(fmt::format("binsmith optimize work -o none --profile {}", file), mention);
  expect_refusal("binsmith optimize work -o none", "--train");
  sh("test ! -e none");
}

TEST_F(Optimize, ListsEveryOptionInItsManual) {
  EXPECT_EQ(
      sh(R"(binsmith optimize --help | grep -oE '^  (-.,)?--[a-z-]+' | sed 's/.*--/-/; /-help/d' >options && test -s options
                  while read -r option; do grep -qF -- "$option" $project/docs/optimize.md || echo $option; done <options)"),
      "");
}

}  // namespace
}  // namespace binsmith::test
