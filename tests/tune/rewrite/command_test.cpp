// The files that `binsmith instrument` takes, refuses and writes.
#include "tune/rewrite/rewriting.h"

namespace binsmith::test {
namespace {

using testing::ContainsRegex;

class Instrument : public Rewriting {
 protected:
  // `new` is the rewritten file, and `command` runs it as `stripped`.
  void expect_to_survive_strip(const std::string& command) const {
    for (const char* strip : {"strip", "llvm-strip", "eu-strip"})
      EXPECT_EQ(sh(fmt::format("cp new stripped && {} stripped && {}", strip, command)), "7400\n") << strip;
    EXPECT_EQ(calls("old new.profile", "counted"), "300");
  }
};

class InstrumentProgram : public Instrument, public testing::WithParamInterface<const char*> {};

TEST_P(InstrumentProgram, CountsAndSurvivesStrip) {
  sh(fmt::format("gcc -O2 {} sample.c -o old && binsmith instrument old -o new", GetParam()));
  expect_to_survive_strip("./stripped");
}

INSTANTIATE_TEST_SUITE_P(Rewrite, InstrumentProgram,
                         testing::Values("-pie", "-no-pie", "-static", "-static-pie", "-fuse-ld=lld", "-fuse-ld=mold",
                                         "-fuse-ld=gold", "-Wl,--emit-relocs,-z,noseparate-code"));

class InstrumentLibrary : public Instrument, public testing::WithParamInterface<const char*> {};

TEST_P(InstrumentLibrary, CountsAndSurvivesStrip) {
  sh(fmt::format(R"(gcc -O2 -shared -fPIC -Dmain=start -Wl,-soname,stripped {} sample.c -o old
                    echo 'int start(void); int main(void) {{ start(); }}' | gcc -xc - -xnone ./old -o user
                    binsmith instrument old -o new)",
                 GetParam()));
  expect_to_survive_strip("LD_LIBRARY_PATH=. ./user");
}

// Without the start files there is no DT_INIT, and only GNU ld leaves room for one.
INSTANTIATE_TEST_SUITE_P(Rewrite, InstrumentLibrary,
                         testing::Values("", "-nostartfiles", "-nostartfiles -fuse-ld=lld",
                                         "-nostartfiles -fuse-ld=mold"));

TEST_F(Instrument, ALibraryOfDataAloneStillLoads) {
  EXPECT_EQ(run(R"(echo 'int answer = 42;' | gcc -shared -nostdlib -xc - -o old
                   binsmith instrument old -o new
                   echo 'extern int answer; int main(void) { return answer; }' | gcc -xc - -xnone ./new -o user
                   ./user)")
                .status,
            42);
}

class InstrumentExceptions : public Instrument {
 protected:
  // Returns the reasons for which functions were skipped.
  std::string expect_same_catches(const std::string& compiler) const {
    write("throw.cpp", R"c(#include <cstdio>
      struct Guard { int n; ~Guard() { printf("~%d ", n); } };
      __attribute__((noinline)) void thrower(int x) { if (x == 1) throw 1; if (x == 2) throw 2.0; if (x == 3) throw "s"; }
      __attribute__((noinline)) int catcher(int x) {
        Guard outer{x};
        try {
          if (x & 1) { Guard inner{9}; thrower(x); } else thrower(x);
        } catch (int) { return 1; } catch (double) { return 2; }
        return 0;
      }
      int main() { for (int i = 0; i < 4; ++i) try { printf("%d ", catcher(i)); } catch (const char* s) { puts(s); } })c");
    const Json report = json_of(compiler + " -O2 throw.cpp -o old && binsmith instrument old -o new --json -");
    EXPECT_EQ(sh("./new"), "~0 0 ~9 ~1 1 ~2 2 ~9 ~3 s\n");
    return report["skipped"].spelled();
  }
};

TEST_F(InstrumentExceptions, ACieOfVersion4IsRead) {
  EXPECT_EQ(expect_same_catches("g++ -Wa,--gdwarf-cie-version=4"), "[]");
}

TEST_F(InstrumentExceptions, ASplitFunctionHasAHeaderForEachPart) {
  EXPECT_EQ(expect_same_catches("clang++ -fsplit-machine-functions -mllvm -mfs-split-ehcode"), "[]");
}

TEST_F(InstrumentExceptions, NoPatchCoversAnotherFunctionsLandingPad) {
  expect_same_catches("clang++ -fbasic-block-sections=all");
}

TEST_F(Instrument, GdbNamesEveryFrame) {
  write("crash.c", R"c(
    __attribute__((noipa)) int inner(int* p) { return *p + 1; }
    __attribute__((noipa)) int outer(int* p) { return inner(p) + 1; }
    int main(void) { return outer(0) + 1; })c");
  EXPECT_THAT(sh(R"(gcc -O2 crash.c -o old && binsmith instrument old -o new
                    gdb -nx -batch -iex 'set auto-solib-add off' -ex run -ex backtrace ./new)"),
              ContainsRegex("#0 .* inner .*#1 .* outer .*#2 .* main "));
}

TEST_F(Instrument, OutputIsTheSameForAnyNumberOfThreads) {
  sh(R"sh(cp "$(realpath "$(command -v grep)")" old
          for jobs in 1 5; do binsmith instrument old -o new$jobs --profile profile -j $jobs; done
          cmp new1 new5
          ./new1 -q counted sample.c)sh");
}

TEST_F(Instrument, OnlyAndSkipChooseFunctions) {
  EXPECT_EQ(sh(R"(gcc -O2 sample.c -o old
                  binsmith instrument old -o new --only 'count*' --only 't?ice' --only main --skip main >&2
                  ./new)"),
            "7400\n");
  EXPECT_EQ(calls("old new.profile", "counted"), "100");
  EXPECT_EQ(calls("old new.profile", "twice"), "50");
  EXPECT_EQ(calls("old new.profile", "main"), "not instrumented");
  EXPECT_EQ(sh(R"(at=0x$(nm old | awk '$3 == "twice" { print $1 }')
                  for only in $at $at-$at; do binsmith instrument old -o new --only $only --json - | jq .rewritten; done)"),
            "1\n1\n");
  expect_refusal("binsmith instrument old -o new --only absent", "matches absent");
}

TEST_F(Instrument, RefusesWhatItCannotRewriteAndLeavesNothing) {
  sh(R"(gcc -O2 sample.c -o old && gcc -c sample.c -o object
        binsmith instrument old -o rewritten
        objcopy --add-section .gopclntab=sample.c old go
        objcopy --only-keep-debug old debug
        llvm-strip --strip-sections old -o bare
        cp old riscv && overwrite riscv 18 '\xf3'
        head -c 5000 old >cut
        cp /lib64/ld-linux-x86-64.so.2 loader
        mkdir out)");
  for (const auto& [file, mention] : {std::pair("rewritten", "already rewritten"),
                                      {"go", "Go code"},
                                      {"debug", "debug file"},
                                      {"bare", "no section table"},
                                      {"riscv", "only 64-bit x86-64 and AArch64"},
                                      {"cut", "cut"},
                                      {"loader", "dynamic loader"},
                                      {"object", "link it first"},
                                      {"sample.c", "not an ELF file"},
                                      {"absent", "absent"}})
    expect_refusal(fmt::format("binsmith instrument {} -o out/new --json out/report", file), mention);
  expect_refusal("binsmith instrument old -o old", "old");
  EXPECT_EQ(sh("ls -A out"), "");
}

TEST_F(Instrument, DamagedHeadersNeverCrashIt) {
  EXPECT_EQ(sh(R"(gcc -O2 sample.c -o old
    python - <<'PYTHON'
import os, random, struct, subprocess
old = open("old", "rb").read()
sections, = struct.unpack_from("Q", old, 40)
random.seed(1)
for _ in range(60):
    at = random.choice([random.randrange(16, 800), random.randrange(sections, len(old))])
    damaged = bytearray(old)
    damaged[at] ^= 1 << random.randrange(8)
    open("damaged", "wb").write(damaged)
    status = subprocess.run("binsmith instrument damaged -o new -j1".split(), capture_output=True).returncode
    if (status, os.path.exists("new")) not in [(0, True), (2, False)]: print(at, damaged[at], status)
    if os.path.exists("new"): os.remove("new")
PYTHON)"),
            "");
}

TEST_F(Instrument, ReportKeepsItsFields) {
  sh("gcc -O2 sample.c -o old && binsmith instrument old -o new --skip unused --json report");
  expect_fields_of("instrument-1.json", "report");
}

TEST_F(Instrument, ManualListsEveryOption) { expect_options_in_manual("instrument"); }

}  // namespace
}  // namespace binsmith::test
