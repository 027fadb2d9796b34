// Harnesses that reach writes.
#include "reach/fuzzed.h"

namespace binsmith::test {
namespace {

class Drafts : public Fuzzed {
 protected:
  Drafts() {
    write_source("library.c", R"c(
      #define WORK(d, n) for (size_t i = 0; i < n; ++i) total += d[i] == 'a' ? total / 5 : d[i] > 'm' ? total % 7 : 1;
      struct book { int pages; char *title; };
      struct book *book_new(void) { struct book *it = calloc(1, sizeof *it); it->title = calloc(1, 9); return it; }
      void book_close(struct book *it) { it->pages = 0; }
      void book_free(struct book *it) { free(it->title); free(it); }
      int book_read(struct book *it, const char *data, size_t size) { WORK(data, size) WORK(data, size) return *it->title; }
      int peek_past(const char *data, size_t size) { WORK(data, size) return data[size]; }
      int spill(const char *data, size_t size) { WORK(data, size) return strlen(strdup(size % 2 ? "a" : "bc")) + total; }
      struct door { int is_open; };
      struct door *door_new(const char *version) { return version ? calloc(1, 4) : 0; }
      int door_knock(struct door *it, const char *data, size_t size) { WORK(data, size) return it->is_open; }
      static void put(const char *name) { fclose(fopen(name, "w")); }
      void shelf_save(const char *name) { WORK(name, 9) put(name); }
      void shelf_drop(const char *name) { WORK(name, 9) remove(name); }
      void shelf_hook(const char *text) { WORK(text, 9) system(text); }
      int is_empty(const uint8_t *data, size_t size) { return size == 0; })c");
    sh("clang -O0 -g -fsanitize=fuzzer-no-link,address -c library.c");
    build("int is_empty(const uint8_t *, size_t); ENTRY { return is_empty(data, size), 0; }",
          "clang -fsanitize=fuzzer,address library.o");
  }

  std::string status_of(const std::string& target) const {
    return ask(".drafts[] | select(.target == \"" + target + "\") | .status");
  }
};

TEST_F(Drafts, AreBuiltAndRunAndOnlySoundOnesAreOffered) {
  EXPECT_EQ(ask("--draft drafts --build 'clang -g -fsanitize=fuzzer,address {source} library.o -o {output}'",
                ".drafts[0] | .target, \" \", .status, \" \", .instructions > 50"),
            "book_read runs true");
  EXPECT_THAT(read("drafts/book_read.c"), testing::ContainsRegex("= book_new.*book_read.*book_free"));
  EXPECT_EQ(status_of("peek_past"), "crashes");
  EXPECT_THAT(read("drafts/peek_past.c"), testing::StartsWith("// NOT READY"));
  EXPECT_EQ(status_of("spill"), "crashes");
  EXPECT_EQ(status_of("door_knock"), "misses");
}

TEST_F(Drafts, AreNotWrittenForWhatChangesFilesOrRunsPrograms) {
  const std::string targets = ask("--draft drafts --top 20", R"([.drafts[].target] | join(" "))");
  EXPECT_THAT(targets, testing::AllOf(HasSubstr("book_read"), Not(HasSubstr("shelf"))));
  EXPECT_THAT(ask(".targets[].name"), HasSubstr("shelf_save"));
}

TEST_F(Drafts, GiveTheWholeInputToWhatTakesOneString) {
  write_source("words.c", R"c(
    int parse_words(const char *text) {
      for (; *text; ++text) total += *text == 'a' ? total / 5 : *text > 'm' ? total % 7 : 1;
      return total;
    }
    int is_empty(const uint8_t *data, size_t size) { return size == 0; })c");
  sh("clang -O0 -g -fsanitize=fuzzer-no-link -c words.c");
  build("int is_empty(const uint8_t *, size_t); ENTRY { return is_empty(data, size), 0; }",
        "clang -fsanitize=fuzzer words.o");
  sh("binsmith reach ./harness --draft drafts");
  EXPECT_THAT(read("drafts/parse_words.c"), HasSubstr("memcpy(text, data, size);"));
}

TEST_F(Drafts, CompileAsCAndCppAndReplaceNoEditedFile) {
  sh("binsmith reach ./harness --draft drafts && echo '// mine' >>drafts/book_read.c");
  sh("for language in c c++; do clang -x $language -Wall -Werror -fsyntax-only drafts/*.c; done");
  EXPECT_EQ(ask("--draft drafts --build 'false {source} {output}'", "[.drafts[].status] | unique[]"), "fails-to-build");
  EXPECT_THAT(read("drafts/book_read.c"), HasSubstr("// mine"));
  EXPECT_THAT(read("drafts/book_read-2.c"), HasSubstr("book_read("));
}

}  // namespace
}  // namespace binsmith::test
