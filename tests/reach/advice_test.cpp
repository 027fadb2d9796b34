// What reach says of blockers, sinks and targets, in the source's words.
#include "reach/fuzzed.h"

namespace binsmith::test {
namespace {

using Advice = Fuzzed;

TEST_F(Advice, NamesFieldsAndEnumeratorsAndQuotesTheLine) {
  for (const std::string compiler : {"clang -O1 -fsanitize=fuzzer", "clang -O0 -gdwarf-4 -fsanitize=fuzzer"}) {
    build(R"c(
      enum shape { round = 1, square, twisted = 9 };
      struct figure { long area; enum shape shape; int holes; };
      PRIZE(untwist) PRIZE(fill)
      APART void measure(struct figure *it, const uint8_t *data, size_t size) {
        for (size_t i = 0; i < size; ++i) it->holes += data[i] > 200, it->shape += data[i] < 5;
      }
      APART void draw(struct figure *figure) {
        if (figure->shape == twisted) untwist();
        if (figure->holes) fill();
      }
      ENTRY { struct figure it = {0, round}; measure(&it, data, size); draw(&it); return 0; })c",
          compiler);
    const std::string said = ask("--corpus corpus", R"jq(.blockers[] | "\(.kind): \(.summary) | \(.source)\n")jq");
    EXPECT_THAT(said, HasSubstr("constant: compares figure->shape with twisted and never matched | if (figure->shape"));
    EXPECT_THAT(said, HasSubstr("constant: needs figure->holes to be something other than 0"));
    EXPECT_THAT(read("text"), HasSubstr("if (figure->holes) fill();"));
  }
}

TEST_F(Advice, GivesWholeSignaturesKeysAndTablesToTheDictionary) {
  build(R"c(
    PRIZE(unpack) PRIZE(connect_to) PRIZE(obey)
    struct reader { const uint8_t *at, *end; };
    static int take(struct reader *it) { return it->at < it->end ? *it->at++ : 0; }
    APART int is_packed(struct reader *it) { return !(take(it) != 'P' || take(it) != 'A' || take(it) != 'K' || take(it) != '2'); }
    APART const char *find(const char *text, const char *key) {
      for (; *text; ++text) for (int i = 0; text[i] == key[i];) if (!key[++i]) return text;
      return 0;
    }
    const char *verbs[] = {"fetch", "store", "erase"};
    int verb_count = 3;
    ENTRY {
      char text[64] = "";
      memcpy(text, data, size < 63 ? size : 63);
      struct reader it = {data, data + size};
      if (is_packed(&it)) unpack();
      if (find(text, "hostname")) connect_to();
      for (int i = 0; i < verb_count; ++i) if (strcmp(text, verbs[i]) == 0) obey();
      return 0;
    })c");
  const std::string words = sh("binsmith reach ./harness --corpus corpus --dictionary -");
  for (const char* word : {"\"PAK2\"", "\"hostname\"", "\"fetch\"", "\"erase\""}) EXPECT_THAT(words, HasSubstr(word));
}

TEST_F(Advice, CreditsNoBranchWithCodeThatTheHarnessShutsOff) {
  build(R"c(
    PRIZE(a) PRIZE(b) PRIZE(c) PRIZE(wanted)
    int is_verbose;
    ENTRY {
      if (size > 0 && data[0] == 0xe1) { total += 1; if (is_verbose) a(), b(), c(); }
      if (size > 0 && data[0] == 0xe2) wanted();
      return 0;
    })c");
  EXPECT_THAT(ask("--corpus corpus", ".blockers[0].source"), HasSubstr("wanted()"));
}

TEST_F(Advice, CallsNoFieldFixedThatTheInputCanFill) {
  build(R"c(
    #define RECORD(name) struct name { long id[3]; int mode; }; PRIZE(won_##name) \
      APART void clear_##name(struct name *it) { it->mode = 0; } \
      APART void use_##name(struct name *it) { if (it->mode == 7) won_##name(); }
    RECORD(copied) RECORD(cast) RECORD(poked)
    APART void take(void *to, const uint8_t *from, size_t size) { memcpy(to, from, size); }
    APART void poke(struct poked *it, size_t at, int value) { *(int *)((char *)it + at) = value; }
    ENTRY {
      if (size < 28) return 0;
      struct copied *a = malloc(32); clear_copied(a); take(a, data, 28); use_copied(a); free(a);
      struct cast *b = malloc(32); clear_cast(b); use_cast(b); use_cast((struct cast *)data); free(b);
      struct poked *c = malloc(32); clear_poked(c); poke(c, data[0] & 24, data[1]); use_poked(c); free(c);
      return 0;
    })c");
  EXPECT_EQ(ask("--corpus corpus", R"([.blockers[] | select(.function | test("^use_")).kind] | join(" "))"),
            "constant constant constant");
}

TEST_F(Advice, QuotesOnlySourceFiles) {
  write("passwords.env", "TOKEN=hidden\n");
  build("PRIZE(won)\n#line 1 \"passwords.env\"\nENTRY { if (size == 999) won(); return 0; }");
  EXPECT_EQ(ask("--corpus corpus --html page", ".blockers[0].line"), "1");
  EXPECT_THAT(read("text") + read("report.json") + read("page"), Not(HasSubstr("TOKEN=hidden")));
}

TEST_F(Advice, ListsSinksWithTheirPathsAndWhetherTheyRan) {
  build(R"c(
    APART void launch(const char *text) { total = system(text); }
    void unused(const char *text) { popen(text, "r"); }
    ENTRY {
      char text[9] = "", copy[9];
      memcpy(text, data, size < 8 ? size : 8);
      puts(strcpy(copy, text));
      if (size == 999) launch(text);
      return 0;
    })c");
  EXPECT_EQ(
      ask("--corpus corpus", R"jq(.sinks[] | "\(.name) \(.danger) \(.coverage) \([.path[].name] | join(">"))\n")jq"),
      "system command not-run LLVMFuzzerTestOneInput>launch\nstrcpy unbounded-copy run LLVMFuzzerTestOneInput\n");
}

TEST_F(Advice, WarnsOnlyIfTheFuzzerCannotSeeTheCode) {
  write_source("library.c", "void scan(const char *at) { for (; *at; ++at) if (*at == 'a') total++; else total--; }");
  for (const std::string flag : {"", "-fsanitize=fuzzer-no-link"}) {
    sh("clang -g -c library.c " + flag);
    build("void scan(const char *); ENTRY { scan((char *)data); return 0; }", "clang -fsanitize=fuzzer library.o");
    EXPECT_EQ(ask("", R"(any(.warnings[]; test("no feedback.*scan")))"), flag.empty() ? "true" : "false");
  }
}

TEST_F(Advice, PutsTheProjectsOwnTargetsFirst) {
  sh("mkdir vendor");
  write_source("vendor/large.c", "PRIZE(a) PRIZE(b) PRIZE(c) void theirs(void) { a(), b(), c(); }");
  build("PRIZE(ours) ENTRY { return 0; }", "clang -fsanitize=fuzzer vendor/large.c");
  EXPECT_EQ(ask("", R"([.targets[].name] | join(" "))"), "ours theirs");
}

TEST_F(Advice, FoldsRustsStandardLibrary) {
  write("harness.rs", R"(#[inline(never)] fn count(text: &str) -> usize { text.split(',').map(String::from).count() }
    fn main() { println!("{}", count(&std::env::args().next().unwrap())); })");
  sh("rustc -O -g harness.rs");
  const std::string names = ask("", R"([.functions[] | select(.folded == null).name] | join(" "))");
  EXPECT_THAT(names, HasSubstr("harness::count"));
  EXPECT_THAT(names, Not(testing::ContainsRegex("gimli|addr2line|rustc_demangle|miniz_oxide")));
}

}  // namespace
}  // namespace binsmith::test
