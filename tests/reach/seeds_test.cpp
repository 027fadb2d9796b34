// Inputs that reach makes. The harness itself, run alone, says whether they get anywhere.
#include "reach/fuzzed.h"

namespace binsmith::test {
namespace {

class Seeds : public Fuzzed {
 protected:
  std::string words_printed() const {
    return sh("for seed in seeds/*; do ./harness $seed 2>/dev/null; done | sort -u | xargs");
  }
};

const std::string gates = R"c(
  APART static uint32_t sum(const uint8_t *data, size_t size) {
    uint32_t sum = 7;
    while (size--) sum = sum * 31 + *data++;
    return sum;
  }
  ENTRY {
    uint32_t word;
    if (size < 16) return 0;
    memcpy(&word, data, 4);
    if (word == 0xfeedc0de) puts("little");
    if ((data[4] << 24 | data[5] << 16 | data[6] << 8 | data[7]) == 0x1a2b3c4d) puts("big");
    if (size == 77) puts("length");
    if (memcmp(data + 8, "CHUNK", 5) != 0) return 0;
    puts("keyword");
    if (word != sum(data + 4, size - 4)) return 0;
    puts("checksum");
    if (data[14] == 0xa7) puts("behind");
    return 0;
  })c";

TEST_F(Seeds, PassEachKindOfTestAndGoOnBehindIt) {
  build(gates, "clang -O1 -fsanitize=fuzzer,address");
  EXPECT_EQ(ask("--corpus corpus --seeds seeds", ".harnesses[0].seeds.exhausted"), "true");
  EXPECT_EQ(words_printed(), "behind big checksum keyword length little\n");
  const std::string seed = ask(R"(.blockers[] | select(.source | test("CHUNK")) | .seed)");
  EXPECT_THAT(sh("./harness " + seed + " 2>/dev/null"), HasSubstr("keyword"));
  EXPECT_EQ(ask("--corpus corpus --corpus seeds", R"([.blockers[] | select(.source | test("CHUNK"))] | length)"), "0");
}

TEST_F(Seeds, AreMadeForAProgramThatReadsAFile) {
  build(gates + R"c(
    int main(int count, char **words) {
      static uint8_t data[4096];
      return LLVMFuzzerTestOneInput(data, fread(data, 1, sizeof data, fopen(words[1], "r")));
    })c",
        "gcc -O2 -DLLVMFuzzerTestOneInput=handle");
  sh("binsmith reach ./harness --corpus corpus --args @@ --seeds seeds");
  EXPECT_THAT(words_printed(), HasSubstr("big checksum keyword"));
}

TEST_F(Seeds, ThatCrashHangOrStartAProcessAreNotOffered) {
  build(R"c(ENTRY {
    if (size < 8) return 0;
    if (memcmp(data, "FINE", 4) == 0) puts("fine");
    if (memcmp(data, "STOP", 4) == 0) abort();
    if (memcmp(data, "SPIN", 4) == 0) for (;;) total += 1;
    if (memcmp(data, "LEAK", 4) == 0) total = strlen(strdup(total ? "a" : "b"));
    if (memcmp(data, "EXEC", 4) == 0) total = system("touch \"$MARK\"");
    return 0;
  })c",
        "clang -fsanitize=fuzzer,address");
  sh("MARK=$PWD/started binsmith reach ./harness --corpus corpus --seeds seeds --budget 20 --timeout 1");
  EXPECT_EQ(sh("head -qc4 seeds/* | grep -oE 'FINE|STOP|SPIN|LEAK|EXEC' | sort -u"), "FINE\n");
  EXPECT_THAT(sh("head -qc4 seeds/.held-back/*"),
              testing::AllOf(HasSubstr("STOP"), HasSubstr("SPIN"), HasSubstr("LEAK"), HasSubstr("EXEC")));
  EXPECT_NE(run("test -e started").status, 0);
}

TEST_F(Seeds, AProgramWritesNothingInOurFolderOnAMadeUpInput) {
  build(R"c(int main(int count, char **words) {
    char line[99] = "";
    if (fopen(words[1], "r") && fgets(line, 99, stdin) && memcmp(line, "SAVE", 4) == 0) fopen("saved", "w"), fopen(words[1], "w");
    return 0;
  })c",
        "gcc -O2");
  EXPECT_NE(ask("--corpus corpus --args harness.c --seeds seeds", ".harnesses[0].seeds.files"), "0");
  EXPECT_NE(run("test -e saved").status, 0);
  EXPECT_THAT(read("harness.c"), HasSubstr("SAVE"));
}

TEST_F(Seeds, AreMadeForStandardInputAndAnInlinedComparison) {
  build(R"c(int main(void) {
    char line[99] = "";
    if (fgets(line, 99, stdin) && memcmp(line, "MAGIC", 5) == 0) puts("found");
    return 0;
  })c",
        "clang -O2");
  sh("binsmith reach ./harness --corpus corpus --seeds seeds");
  EXPECT_THAT(sh("for seed in seeds/*; do ./harness <$seed; done"), HasSubstr("found"));
}

TEST_F(Seeds, NeedACorpusAndAFolder) {
  build(gates);
  EXPECT_THAT(run("binsmith reach ./harness --seeds seeds").err, HasSubstr("give --corpus"));
  EXPECT_EQ(run("binsmith reach ./harness --corpus corpus --seeds harness.c").status, 2);
}

}  // namespace
}  // namespace binsmith::test
