// `binsmith profile`: show, merge and export.
#include "tune/rewrite/rewriting.h"

namespace binsmith::test {
namespace {

using testing::ContainsRegex;

class ProfileCommand : public Rewriting {
 protected:
  ProfileCommand() { sh("gcc -O1 -falign-functions=16 -g sample.c -o old && binsmith instrument old -o new && ./new"); }
};

TEST_F(ProfileCommand, ShowsTheHottestFunctionsAndBlocks) {
  const std::string text = sh("binsmith profile show old new.profile");
  EXPECT_THAT(text, ContainsRegex(" 100  counted\n.* 50  twice\n"));
  EXPECT_THAT(text, ContainsRegex(" 100  0x[0-9a-f]+ in main  sample.c:12\n"));
  EXPECT_THAT(text, Not(HasSubstr("unused")));
}

TEST_F(ProfileCommand, DisassemblesWithCountsAndTargets) {
  EXPECT_THAT(sh("binsmith profile show old new.profile --function counted"),
              ContainsRegex("counted at 0x[0-9a-f]+: 100 calls.* 50  .*call.*→ twice 50"));
}

TEST_F(ProfileCommand, StrippingKeepsTheProfileValid) { sh("strip old && binsmith profile show old new.profile"); }

TEST_F(ProfileCommand, MergesProfilesMadeWithOtherOptions) {
  sh(R"(binsmith instrument old -o part --exact --only counted && ./part
        binsmith profile merge new.profile part.profile -o sum
        cmp <(binsmith profile show old sum --json -) <(binsmith profile show old new.profile part.profile --json -))");
  EXPECT_EQ(calls("old sum", "counted"), "200");
  EXPECT_EQ(calls("old sum", "twice"), "50");
}

TEST_F(ProfileCommand, ExportsForBoltAndLcov) {
  sh("binsmith profile export old new.profile --fdata fdata --lcov lcov");
  EXPECT_THAT(read("fdata"), ContainsRegex("1 main [0-9a-f]+ 1 counted 0 0 100\n"));
  EXPECT_THAT(read("fdata"), ContainsRegex("1 counted [0-9a-f]+ 1 twice 0 0 50\n"));
  for (const char* line :
       {"/sample.c\n", "FNDA:100,counted\n", "FNDA:0,unused\n", "DA:5,100\n", "DA:6,50\n", "DA:9,0\n"})
    EXPECT_THAT(read("lcov"), HasSubstr(line));
  expect_refusal("strip old && binsmith profile export old new.profile --lcov none", "no source lines");
}

TEST_F(ProfileCommand, GivesNoCountToALineThatNeverRan) {
  write("ends.cpp", R"c(#include <csetjmp>
    #include <csignal>
    #include <cstdlib>
    volatile int sink;
    jmp_buf back;
    void leave(char how) {
      if (how == 'e') exit(0);
      if (how == 't') throw 1;
      if (how == 'j') longjmp(back, 1);
      if (how == 'k') raise(SIGKILL);
      sink = *(volatile int*)0;
      sink = 1;  // never
    }
    void work(char how) {
      if (how == 'x')
        sink = 2;  // never
      leave(how);  // once
      sink = 3;  // never
      if (sink > 1)  // never
        sink = 4;  // never
      else
        sink = 5;  // never
    }
    int main(int, char** words) {
      try { if (!setjmp(back)) work(*words[1]); } catch (int) {}
    })c");
  EXPECT_EQ(sh(R"sh(g++ -g ends.cpp -o ends; ulimit -c 0
    for mode in '' --exact; do
      binsmith instrument ends -o counting $mode >&2
      for how in exit throw jump kill crash; do
        rm -f counting.profile; ./counting $how || true
        binsmith profile export ends counting.profile --lcov lcov
        awk '/never/ { print "DA:" NR ",0" } /once/ { print "DA:" NR ",1" }' ends.cpp | grep -vxFf lcov | sed "s/^/$how$mode /" || true
      done
    done)sh"),
            "");
}

TEST_F(ProfileCommand, LeavesOutOfLcovWhatOptimisersAndLinkersBlur) {
  write("blur.c", R"c(#include <stdio.h>
    __attribute__((noinline)) int clamp(int x, int most) {
      if (x > 1000)
        x = most - 1;  // never
      return x;
    }
    __attribute__((noinline)) int used(int x) { return x * 77 + 5; }
    __attribute__((noinline)) int folded(int x) { return x * 77 + 5; }  // never
    int zero(void) { return 0; }  // ran
    int (*volatile pointer)(void) = zero;
    void discarded(void) { asm(".rept 9000; nop; .endr"); }  // never
    int main(int count, char** words) {
      for (int i = 0; i < count * 50; ++i) {  // ran
        if (clamp(i, count) == 5000)
          printf("%d", folded(i));  // never
      }
      return used(count) * pointer();
    })c");
  for (const char* flags : {"-O2 -fno-ipa-icf", "-Os -fno-ipa-icf", "-ffunction-sections -Wl,--gc-sections",
                            "-ffunction-sections -fuse-ld=lld -Wl,--icf=all"}) {
    EXPECT_EQ(sh(fmt::format(R"sh(gcc -g {} blur.c -o blur; rm -f counting.profile
      binsmith instrument blur -o counting >&2 && ./counting
      binsmith profile export blur counting.profile --lcov lcov && grep -q '^DA:14,50' lcov
      awk '/never/ {{ print "^DA:" NR ",[1-9]" }} /ran/ {{ print "^DA:" NR ",0" }}' blur.c | grep -f - lcov || true)sh",
                             flags)),
              "")
        << flags;
  }
}

TEST_F(ProfileCommand, ItsPageHasTheHotLinesAsText) {
  const std::string page = sh(R"(sed -i 's,if (x & 1),& /* <script> */,' sample.c
    gcc -O2 -g sample.c -o old && rm new.profile && binsmith instrument old -o new >/dev/null && ./new >/dev/null
    binsmith profile show old new.profile --html -)");
  EXPECT_THAT(page, HasSubstr("counted"));
  EXPECT_THAT(page, HasSubstr("if (x &amp; 1) /* &lt;script&gt; */"));
  EXPECT_THAT(page, Not(HasSubstr("<script> */")));
}

TEST_F(ProfileCommand, RefusesWrongFiles) {
  expect_refusal("binsmith profile show new new.profile", "name the original");
  expect_refusal("binsmith profile show old sample.c", "not a binsmith profile");
  expect_refusal("head -c 200 new.profile >cut; binsmith profile show old cut", "cut: ");
  expect_refusal(R"(cp new.profile later; overwrite later 16 '\x03'; binsmith profile show old later)", "version 3");
  expect_refusal("binsmith profile merge new.profile $project/tests/samples/profile-1 -o sum", "another build");
}

TEST_F(ProfileCommand, ReportKeepsItsFields) {
  sh("binsmith profile show old new.profile --json report");
  expect_fields_of("profile-1.json", "report");
}

TEST_F(ProfileCommand, ManualListsEveryOption) { expect_options_in_manual("profile"); }

}  // namespace
}  // namespace binsmith::test
