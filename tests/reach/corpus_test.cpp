#include "reach/corpus/corpus.h"

#include <fmt/core.h>
#include <sys/wait.h>

#include <csignal>

#include "base/child.h"
#include "base/error.h"
#include "base/parallel.h"
#include "base/text.h"
#include "reach/loading/libraries.h"
#include "support/workspace.h"

namespace binsmith::test {
namespace {

namespace fs = std::filesystem;
using reach::Driver;
using testing::ElementsAre;
using testing::IsEmpty;

// An input's first byte says what it does.
constexpr std::string_view target = R"c(
  #include <fcntl.h>
  #include <stdio.h>
  #include <stdlib.h>
  #include <string.h>
  #include <unistd.h>
  char* volatile block;
  volatile int number = 0x7fffffff;
  __attribute__((noinline)) void each(void) { block = 0; }
  int LLVMFuzzerTestOneInput(const char* data, size_t size) {
    each();
    switch (size ? data[0] : 0) {
      case 'a': fputs("giving up\n", stderr); abort();
      case 'e': exit(3);
      case 'h': for (;;) pause();
      case 'k': if (fork() == 0) { sleep(600); _exit(0); } dprintf(creat("pid", 0600), "%d", getpid()); pause();
      case 'l': block = malloc(8); block = 0; break;
      case 'o': block = malloc(8); return block[8];
      case 'm': number = 0; break;
      case 'n': if (number == 0) abort(); break;
      case 'q': freopen("/dev/null", "w", stderr); break;
      case 'u': number += 1; break;
      case 'x': _exit(0);
    }
    return 0;
  })c";

constexpr std::string_view driver = R"c(
  #include <stdio.h>
  #include <unistd.h>
  int LLVMFuzzerTestOneInput(const char*, size_t);
  int main(int argc, char** argv) {
    char data[8];
    if (argc != ARGC) return fputs("usage: harness\n", stderr), 2;
    FILE* file = argc > 1 ? fopen(argv[argc - 1], "r") : stdin;
    if (argc > 1) unlink(argv[argc - 1]);
    return LLVMFuzzerTestOneInput(data, fread(data, 1, sizeof data, file));
  })c";

class Corpus : public Workspace {
 protected:
  Corpus() {
    write("target.c", target);
    write("main.c", driver);
    script_output("mkdir corpus tmp");
    fs::current_path(here_);
    setenv("TMPDIR", (here_ / "tmp").c_str(), 1);
  }
  ~Corpus() override {
    fs::current_path(project_);
    setenv("TMPDIR", temporary_.c_str(), 1);
  }

  // Scripts start from the root of the checkout.
  std::string script_output(const std::string& script) const {
    const fs::path before = fs::current_path();
    fs::current_path(project_);
    const Outcome outcome = run(script);
    fs::current_path(before);
    if (outcome.status != 0) skip_if_a_tool_is_missing(outcome.err);
    EXPECT_EQ(outcome.status, 0) << script << '\n' << outcome.err;
    return outcome.out;
  }

  // Makes an input of each word, with the word as its name.
  void add_inputs(std::string_view words) const {
    for (const std::string_view word : split(words, " ")) write(fmt::format("corpus/{}", word), word);
  }

  Address address_of_each(const std::string& file) const {
    return parse_number(trim(script_output(fmt::format("nm '{}' | sed -n 's/ T each$//p'", file))), 16).value_or(0);
  }

  // Counts only each(), in the harness and in the libraries of those names.
  void run_corpus(Driver kind, const std::set<std::string>& libraries = {}) {
    subjects_ = {{.path = harness_}};
    for (const reach::Library& library : reach::find_libraries(harness_, "")) {
      if (libraries.contains(std::string(base_name(library.name)))) subjects_.push_back({library.path, library.name});
    }
    for (reach::Subject& subject : subjects_)
      subject.is_counted = [each = address_of_each(subject.path)](Address address) { return address == each; };
    with_threads(2, [&] { run_ = reach::run_corpus(subjects_, kind, options_); });
    EXPECT_TRUE(fs::is_empty("tmp"));
  }

  uint64_t calls(size_t subject = 0) const {
    const std::optional<profile::Profile>& profile = run_.profiles.at(subject);
    return profile && profile->functions.size() == 1 ? profile->functions[0].calls : 0;
  }

  std::string bad_inputs() const {
    std::string lines;
    for (const reach::BadInput& input : run_.bad_inputs) lines += fmt::format("{}: {}\n", input.path, input.outcome);
    return lines;
  }

  void expect_error(Driver kind, const std::string& mention) {
    EXPECT_THAT([&] { run_corpus(kind); }, testing::ThrowsMessage<Error>(HasSubstr(mention)));
    EXPECT_TRUE(fs::is_empty("tmp"));
  }

  const fs::path project_ = fs::current_path();
  const fs::path temporary_ = fs::temp_directory_path();
  const fs::path here_{trim(script_output("pwd -P"))};
  std::string harness_ = "harness";
  reach::CorpusOptions options_{.paths = {"corpus"}, .timeout_seconds = 60};
  std::vector<reach::Subject> subjects_;
  reach::CorpusRun run_;
};

TEST_F(Corpus, LibFuzzerRunsEachInputOnceWhateverTheOthersDo) {
  script_output("clang -w -O1 -fsanitize=fuzzer,address,undefined -fprofile-instr-generate target.c -o harness");
  add_inputs("1 a b e f l o q r u x z");
  const std::string files = script_output("find . | sort");
  run_corpus(Driver::libfuzzer);
  EXPECT_EQ(calls(), 12);
  EXPECT_EQ(bad_inputs(),
            "corpus/a: SIGABRT\ncorpus/e: libFuzzer: fuzz target exited\n"
            "corpus/o: AddressSanitizer: heap-buffer-overflow\ncorpus/x: exited with 0\n");
  EXPECT_THAT(run_.warnings, IsEmpty());
  EXPECT_EQ(script_output("find . | sort"), files);
}

TEST_F(Corpus, LibFuzzerTakesManyInputsAProcessAndAnyName) {
  script_output(R"sh(clang -w -fsanitize=fuzzer target.c -o harness
    mkdir -p corpus/in/deep corpus/.git; touch corpus/in/deep/{1..200} corpus/.git/x corpus/{'a b',$'c\nd'} ./-help=1
    ln -s .. corpus/in/loop; ln -s nowhere corpus/dangling; mkfifo corpus/pipe)sh");
  options_.paths = {"corpus", "-help=1", "corpus/in"};
  run_corpus(Driver::libfuzzer);
  EXPECT_EQ(run_.inputs, 203);
  EXPECT_EQ(calls(), 203);
  EXPECT_LT(run_.profiles[0].value_or(profile::Profile()).runs, 10);

  script_output("rm -r corpus/*");
  add_inputs("a1 a2");
  options_.paths = {"corpus"};
  run_corpus(Driver::libfuzzer);
  EXPECT_EQ(calls(), 2);
  EXPECT_THAT(run_.warnings,
              ElementsAre(testing::AllOf(HasSubstr("the same way (SIGABRT)"), testing::EndsWith("giving up"))));
}

TEST_F(Corpus, AnInputIsNotBlamedForWhatAnEarlierOneDid) {
  script_output("clang -w -fsanitize=fuzzer target.c -o harness");
  add_inputs("m n z");
  run_corpus(Driver::libfuzzer);
  EXPECT_EQ(bad_inputs(), "");
  EXPECT_THAT(run_.warnings,
              ElementsAre(testing::AllOf(HasSubstr("corpus/n is harmless alone"), HasSubstr("SIGABRT"))));
}

TEST_F(Corpus, AHangCostsOnlyItsOwnInput) {
  script_output("clang -w -fsanitize=fuzzer target.c -o harness");
  add_inputs("g h i");
  options_.timeout_seconds = 1.5;
  run_corpus(Driver::libfuzzer);
  EXPECT_EQ(calls(), 3);
  EXPECT_EQ(bad_inputs(), "corpus/h: no end in 1.5 s\n");
}

TEST_F(Corpus, APlainProgramMayRejectOrRemoveItsInput) {
  script_output("gcc -w -DARGC=2 --coverage -fsanitize=address,undefined main.c target.c -o harness");
  add_inputs("1 a e l o u");
  const std::string files = script_output("find . | sort");
  run_corpus(Driver::plain);
  EXPECT_EQ(calls(), 6);
  EXPECT_EQ(bad_inputs(), "corpus/a: SIGABRT\ncorpus/o: AddressSanitizer: heap-buffer-overflow\n");
  EXPECT_THAT(run_.warnings, IsEmpty());
  EXPECT_EQ(script_output("find . | sort"), files);
}

TEST_F(Corpus, APlainProgramThatWantsNoArgumentGetsNone) {
  script_output("gcc -w -static -DARGC=1 main.c target.c -o harness");
  add_inputs("1 2 a");
  run_corpus(Driver::plain);
  EXPECT_EQ(calls(), 3);
  EXPECT_EQ(bad_inputs(), "corpus/a: SIGABRT\n");
  EXPECT_THAT(run_.warnings, ElementsAre(HasSubstr("standard input alone")));
}

TEST_F(Corpus, OtherArgumentsMustBeGiven) {
  script_output("gcc -w -DARGC=3 main.c target.c -o harness");
  add_inputs("1 2");
  run_corpus(Driver::plain);
  EXPECT_THAT(run_.warnings,
              ElementsAre(HasSubstr("did not read"), HasSubstr("exited with 2); its last words: usage")));
  options_.arguments = {"--file", "@@"};
  run_corpus(Driver::plain);
  EXPECT_EQ(calls(), 2);
  EXPECT_THAT(run_.warnings, IsEmpty());
}

TEST_F(Corpus, AflHarnessesRunWithoutAfl) {
  script_output("afl-clang-fast -w target.c /usr/lib/afl/libAFLDriver.a -o harness");
  add_inputs("1 2 a z");
  run_corpus(Driver::afl);
  EXPECT_EQ(calls(), 4);
  EXPECT_EQ(bad_inputs(), "corpus/a: SIGABRT\n");

  write("loop.c", R"c(#include "target.c"
    __AFL_FUZZ_INIT();
    int main() {
      __AFL_INIT();
      const char* data = __AFL_FUZZ_TESTCASE_BUF;
      while (__AFL_LOOP(1000)) LLVMFuzzerTestOneInput(data, __AFL_FUZZ_TESTCASE_LEN);
    })c");
  script_output("afl-clang-fast -w loop.c -o harness");
  run_corpus(Driver::plain);
  EXPECT_EQ(calls(), 4);
  EXPECT_EQ(bad_inputs(), "corpus/a: SIGABRT\n");
  EXPECT_THAT(run_.warnings, IsEmpty());
}

TEST_F(Corpus, TheLoaderTakesTheCopiesHoweverItIsToldToLook) {
  add_inputs("1 2");
  harness_ = "bin/harness";
  script_output(R"sh(mkdir bin lib other; echo 'V1 { global: *; };' >versions; echo 'void beside(void) {}' >beside.c
    gcc -shared beside.c -o other/libbeside.so
    gcc -w -shared -fPIC target.c -Wl,--version-script=versions -o lib/libtarget.so
    gcc -c -DARGC=2 main.c; gcc -c -fPIC -DARGC=2 main.c -o pic.o)sh");
  for (
      const char* link : {
          R"(gcc main.o -Llib -ltarget -Wl,-rpath,'$ORIGIN/../lib')",
          R"(gcc main.o -Llib -ltarget -Wl,-rpath,$PWD/lib -fsanitize=address)",
          R"(gcc main.o -Llib -ltarget -Wl,--no-as-needed,--disable-new-dtags,-rpath,$PWD/lib:$PWD/other -Lother -lbeside)",
          R"(gcc main.o $PWD/lib/libtarget.so)",
          R"(gcc main.o lib/libtarget.so)",
          R"(gcc -shared pic.o -Llib -ltarget -Wl,--disable-new-dtags,-rpath,$PWD/lib -o other/libmain.so
              gcc $PWD/other/libmain.so)",
          R"(gcc -shared pic.o $PWD/lib/libtarget.so -o other/libmain.so; gcc -Lother -lmain -Wl,-rpath,$PWD/other)",
      }) {
    SCOPED_TRACE(link);
    script_output(fmt::format("{} -o bin/harness", link));
    const std::string originals = script_output("cksum bin/* lib/* other/*");
    run_corpus(Driver::plain, {"libtarget.so"});
    EXPECT_EQ(calls(1), 2);
    EXPECT_THAT(run_.warnings, IsEmpty());
    EXPECT_EQ(script_output("cksum bin/* lib/* other/*"), originals);
  }
}

TEST_F(Corpus, DataFilesAreWhereTheHarnessExpectsThem) {
  write("data.c", R"c(#include "target.c"
    #include <libgen.h>
    int main(int argc, char** argv) {
      char self[4096] = "";
      readlink("/proc/self/exe", self, sizeof self - 20);
      if (getchar() && fopen("here", "r") && fopen(strcat(dirname(self), "/../share/data"), "r") &&
          !chdir(dirname(argv[0])) && fopen("by-link", "r"))
        each();
    })c");
  script_output(
      "mkdir -p p/bin p/share l; touch here p/share/data l/by-link; gcc -w data.c -o p/bin/real; ln -s ../p/bin/real "
      "l/harness");
  add_inputs("1");
  harness_ = "l/harness";
  run_corpus(Driver::plain);
  EXPECT_EQ(calls(), 1);
}

TEST_F(Corpus, ALibraryThatCannotBeInstrumentedStillRuns) {
  script_output(
      R"sh(gcc -w -shared -fPIC target.c -o libtarget.so; gcc -DARGC=2 main.c -L. -ltarget -Wl,-rpath,'$ORIGIN' -o harness
    objcopy --add-section .gopclntab=main.c libtarget.so)sh");
  add_inputs("1 a");
  run_corpus(Driver::plain, {"libtarget.so"});
  EXPECT_FALSE(run_.profiles.at(1));
  EXPECT_EQ(bad_inputs(), "corpus/a: SIGABRT\n");
  EXPECT_THAT(run_.warnings, ElementsAre(HasSubstr("libtarget.so: it holds Go code")));
}

TEST_F(Corpus, AnotherMachinesHarnessRunsUnderQemu) {
  script_output(R"sh(aarch64-linux-gnu-gcc -w -shared -fPIC target.c -o libtarget.so
    aarch64-linux-gnu-gcc -DARGC=2 main.c -L. -ltarget -Wl,--disable-new-dtags,-rpath,$PWD -o harness)sh");
  add_inputs("1 a z");
  run_corpus(Driver::plain, {"libtarget.so"});
  EXPECT_EQ(calls(1), 3);
  EXPECT_EQ(bad_inputs(), "corpus/a: SIGABRT\n");

  const std::string path(environment_variable("PATH"));
  setenv("PATH", "/nowhere", 1);
  EXPECT_THAT([&] { reach::run_corpus(subjects_, Driver::plain, options_); },
              testing::ThrowsMessage<Error>(HasSubstr("needs qemu-aarch64")));
  setenv("PATH", path.c_str(), 1);
}

TEST_F(Corpus, WhatCannotRunIsAnError) {
  script_output(
      "gcc -w -shared -fPIC target.c -o libgone.so; gcc -DARGC=2 main.c -L. -lgone -o harness; rm libgone.so");
  expect_error(Driver::plain, "there are no inputs in corpus");
  add_inputs("1");
  expect_error(Driver::plain, "libgone.so: cannot open shared object file");
  script_output("gcc -w -DARGC=2 main.c target.c -Wl,--dynamic-linker=/nowhere -o harness");
  expect_error(Driver::plain, "is its loader installed");
  options_.paths = {"missing"};
  expect_error(Driver::plain, "cannot read missing: No such file");
}

TEST_F(Corpus, ASignalEndsTheChildrenAndRemovesTheCopies) {
  script_output("gcc -w -DARGC=2 main.c target.c -o harness");
  add_inputs("k");
  const pid_t child = fork();
  if (child == 0) {
    reach::run_corpus({{.path = "harness"}}, Driver::plain, options_);
    _exit(0);
  }
  script_output("eventually test -s pid");
  kill(child, SIGTERM);
  int status = 0;
  waitpid(child, &status, 0);
  EXPECT_TRUE(testing::KilledBySignal(SIGTERM)(status));
  EXPECT_TRUE(fs::is_empty("tmp"));
  script_output(
      R"sh(is_gone() { ! grep -qs "(harness) [^Z] [0-9]* $(cat pid) " /proc/[0-9]*/stat; }; eventually is_gone)sh");
}

TEST(Child, IsEndedWhenItTakesTooMuchMemory) {
  const ChildResult result =
      run_child({.command = {"/bin/sh", "-c", "exec tail /dev/zero"}, .timeout_seconds = 20, .memory_limit = 20 * MiB});
  EXPECT_EQ(result.end, ChildResult::End::out_of_memory);
}

TEST(Child, KeepsOnlyTheEndOfEndlessOutput) {
  const ChildResult result =
      run_child({.command = {"/bin/sh", "-c", "seq 500000; echo $WORD >&2; exit 4"}, .variables = {{"WORD", "last"}}});
  EXPECT_TRUE(result.exited_with(4));
  EXPECT_EQ(result.last_output.size(), 64 * KiB);
  EXPECT_TRUE(result.last_output.ends_with("500000\nlast\n"));
}

}  // namespace
}  // namespace binsmith::test
