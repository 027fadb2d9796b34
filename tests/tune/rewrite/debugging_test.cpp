// What debuggers and tracers make of a rewritten program, beside what they make of the original.
#include "tune/rewrite/rewriting.h"

namespace binsmith::test {
namespace {

using testing::ContainsRegex;

class Debugging : public Rewriting {
 protected:
  // At -O2, lines 7 and 8 and the call of `shift` begin within the first five bytes of `scale`.
  Debugging() {
    write("app.c", R"c(int total;
      static inline __attribute__((always_inline)) int shift(int n) {
        total ^= n;
        return n << 1;
      }
      __attribute__((noinline)) static int scale(int n) {
        int twice = n + n;
        twice = shift(twice);
        if (n > 100)
          return shift(n * twice);
        return twice * n;
      }
      int (*volatile action)(int) = scale;
      int main(void) {
        action(7);
        scale(action(9));
        return 0;
      })c");
    write("stops", R"sh(#!/bin/bash
      # stops FILE PLACE prints a backtrace's functions and lines for each stop.
      printf '%s\n' 'set breakpoint pending on' "break $2" commands silent backtrace continue end run >script
      timeout 60 gdb -nx -batch -iex 'set auto-solib-add off' -x script "./$1" 2>&1 |
        sed -nE 's/^#[0-9]+ +(0x\w+ in )?(\w+) .*app.c(:[0-9]+)$/\2\3/p; s/.*(exited \w+|SIG\w+).*/\1/p' | xargs)sh");
  }

  std::string stops(const std::string& file, const std::string& place) const {
    return sh(fmt::format("bash stops {} {}", file, place));
  }
};

class DebuggingBuild : public Debugging, public testing::WithParamInterface<const char*> {};

TEST_P(DebuggingBuild, BreakpointsStopWhereTheyDoInTheOriginal) {
  sh(fmt::format(R"({} app.c -o old
                    binsmith instrument old -o counting && ./counting
                    binsmith optimize old -o fast --profile counting.profile)",
                 GetParam()));
  for (const char* place : {"app.c:3", "app.c:10"}) {
    const std::string expected = stops("old", place);
    EXPECT_THAT(expected, ContainsRegex("scale:.* main:16 exited normally"));
    for (const char* file : {"counting", "fast"}) EXPECT_EQ(stops(file, place), expected) << file << " " << place;
  }
  for (const char* place : {"app.c:7", "shift", "scale"})
    EXPECT_THAT(stops("fast", place), ContainsRegex("main:15 .*main:16 .*main:16 exited normally")) << place;
  EXPECT_EQ(sh("readelf --debug-dump=info,rawline,aranges fast 2>&1 >/dev/null"), "");
}

INSTANTIATE_TEST_SUITE_P(Rewrite, DebuggingBuild,
                         testing::Values("gcc -O2 -g", "gcc -O0 -gdwarf-4 -gz -no-pie",
                                         "clang -O2 -g -gpubnames -fuse-ld=lld"));

TEST_F(Debugging, AConditionSeesArgumentsAndVariables) {
  for (const char* compiler : {"gcc -O0 -g", "gcc -Og -gdwarf-4", "clang -O0 -g"}) {
    sh(fmt::format("{} app.c -o old && binsmith instrument old -o new", compiler));
    EXPECT_THAT(stops("new", "'app.c:9 if n == 9 && twice == 36'"), ContainsRegex("^scale:[0-9]+ main:16 exited"))
        << compiler;
  }
}

TEST_F(Debugging, SplitDwarfAndTypeUnitsKeepTheirLines) {
  for (const char* flags :
       {"-g -gsplit-dwarf", "-gdwarf-4 -gsplit-dwarf", "-gdwarf-4 -fdebug-types-section -include stdio.h"}) {
    sh(fmt::format("gcc -O2 {} app.c -o old && binsmith instrument old -o new", flags));
    EXPECT_THAT(stops("new", "app.c:7"), ContainsRegex("main:15 .*main:16 .*main:16 exited normally")) << flags;
    EXPECT_THAT(stops("new", "shift"), HasSubstr("exited normally")) << flags;
  }
}

TEST_F(Debugging, EachCopiedInstructionHasTheLineAndInlinedCallsOfItsOriginal) {
  for (const Machine& machine : {x86_64, aarch64}) {
    EXPECT_EQ(sh(fmt::format(R"sh({0}-gcc -O2 -g app.c -o old && binsmith optimize old -o new --all >&2
      binsmith inspect new --function scale --json - | jq -r '.. | objects | select(.origin) | .origin + " " + .address' >pairs
      test "$(wc -l <pairs)" -gt 8
      for tool in '{0}-addr2line -fi' llvm-symbolizer; do
        diff <(cut -d' ' -f1 pairs | $tool -e old) <(cut -d' ' -f2 pairs | $tool -e new) || true
      done)sh",
                             machine.name)),
              "");
  }
}

TEST_F(Debugging, ASeparateDebugFileIsRenewed) {
  sh(R"(gcc -O2 -g app.c -o old && objcopy --only-keep-debug --compress-debug-sections old new.debug && cp new.debug kept
        objcopy --strip-all --add-gnu-debuglink=new.debug old)");
  const std::string expected = stops("old", "app.c:10");
  EXPECT_THAT(expected, HasSubstr("scale:10 main:16"));
  EXPECT_EQ(json_of("binsmith optimize old -o new --all --json -")["debug_file"].text, "new.new.debug");
  sh("cmp new.debug kept && binsmith instrument old -o counting && rm new.debug");
  for (const char* file : {"new", "counting"}) {
    EXPECT_EQ(stops(file, "app.c:10"), expected) << file;
    EXPECT_THAT(sh(fmt::format("readelf -SW {}", file)), Not(HasSubstr(".debug_"))) << file;
  }
}

TEST_F(Debugging, ADebugFileThatWasNotAtHandIsNotOfferedToDebuggers) {
  sh(R"(gcc -O2 -g app.c -o old && objcopy --only-keep-debug old old.debug
        objcopy --strip-debug --add-gnu-debuglink=old.debug old
        mv old.debug away && binsmith optimize old -o new --all && mv away old.debug)");
  EXPECT_THAT(run("gdb -nx -batch -ex 'break app.c:8' ./new").out, Not(HasSubstr("Breakpoint 1 at")));
  EXPECT_THAT(sh("binsmith inspect new --function scale"), HasSubstr("app.c:7"));
}

TEST_F(Debugging, ACrashLogNamesTheNewCode) {
  write("app.c", R"c(#include <execinfo.h>
    __attribute__((noipa)) int inner(void) { void* frames[3]; backtrace_symbols_fd(frames, backtrace(frames, 3), 1); return 0; }
    __attribute__((noipa)) int outer(void) { return inner() * 2; }
    int main(void) { return outer() * 2; })c");
  for (const char* flags : {"", "-no-pie", "-fuse-ld=lld -Wl,--hash-style=sysv"}) {
    sh(fmt::format("gcc -O2 -rdynamic -s {} app.c -o old && binsmith optimize old -o new --all", flags));
    EXPECT_EQ(sh(R"(./new | sed -E 's/.*\((\w*).*/\1/' | xargs)"), "inner outer main\n") << flags;
  }
}

TEST_F(Debugging, DamagedDebugInformationIsLeftOut) {
  EXPECT_THAT(
      sh(R"(gcc -O2 -g app.c -o old && printf '\40\0\0\0\11\0' >junk && objcopy --update-section .debug_info=junk old
                    binsmith optimize old -o new --all && ./new)"),
      HasSubstr("debug information cannot be updated"));
  EXPECT_THAT(sh("readelf -SW new"), Not(HasSubstr(".debug_")));
}

TEST_F(Debugging, ProbesFireOnceAndWithTheirArguments) {
  write("app.c", R"c(#include <sys/sdt.h>
    __attribute__((noipa)) void handle(int request) {
      DTRACE_PROBE1(app, seen, request);
      if (request == 2) DTRACE_PROBE1(app, seen, request * 10);
    }
    void (*volatile action)(int) = handle;
    int main(void) { handle(1); action(2); })c");
  write("script",
        "break -probe-stap app:seen\ncommands\nsilent\nprintf \"=%d\\n\", $_probe_arg0\ncontinue\nend\nrun\n");
  for (const char* command : {"instrument", "optimize --all"}) {
    EXPECT_EQ(sh(fmt::format(R"(gcc -O2 -s app.c -o old && binsmith {} old -o new >&2
                                gdb -nx -batch -iex 'set auto-solib-add off' -x script ./new | grep = | xargs)",
                             command)),
              "=1 =2 =20\n");
  }
}

}  // namespace
}  // namespace binsmith::test
