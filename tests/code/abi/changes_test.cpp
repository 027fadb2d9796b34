#include <fmt/core.h>

#include "base/error.h"
#include "code/abi/libraries.h"

namespace binsmith::test {
namespace {

using testing::ElementsAre;
using testing::IsEmpty;
using testing::UnorderedElementsAre;

class InterfaceChanges : public Libraries {};

TEST_F(InterfaceChanges, NamesAMemberAddedInTheMiddle) {
  write_both("lib.c", R"(struct parcel { int weight; [[|long serial;]] int height; };
                         int parcel_height(const struct parcel *p) { return p->height; })");
  EXPECT_THAT(by_both("gcc -g -O1", "clang-19 -g"),
              ElementsAre("! struct parcel: member long serial added at offset 8; height moved 4 → 16; "
                          "size 8 → 24 bytes (used by parcel_height)"));
}

TEST_F(InterfaceChanges, TellsHarmlessChangesOfMembersFromOthers) {
  EXPECT_THAT(c_changes(R"(struct renamed { int [[x|y]]; };
                           struct padded { char a; [[|char b;]] int c; };
                           struct spare { int a; [[|int b;]] int reserved[ [[3|2]] ]; };
                           struct shrunk { long a; int b; [[int c;|]] };
                           struct retyped { [[int|float]] a; };
                           struct longer { char name[ [[8|12]] ]; };
                           union choice { long a; [[|char b[2];]] };)",
                        R"(void f(struct renamed *a, struct padded *b, struct spare *c, struct shrunk *d,
                                  struct retyped *e, struct longer *g, union choice *h) {})"),
              ElementsAre("! struct shrunk: member int c removed (used by f)",
                          "! struct retyped: a retyped int → float (used by f)",
                          "! struct longer: name retyped char [8] → char [12]; size 8 → 12 bytes (used by f)",
                          "struct renamed: x renamed to y (used by f)",
                          "struct padded: member char b added at offset 1 (used by f)",
                          testing::StartsWith("struct spare: member int b added at offset 4"),
                          "union choice: member char b[2] added (used by f)"));
}

TEST_F(InterfaceChanges, ReadsBitFieldsAnonymousMembersAndAlignment) {
  EXPECT_THAT(c_changes(R"(struct flags { unsigned a : [[3|4]], b : 2; };
                           typedef struct { int kind; union { int i; struct { short [[lo, hi|hi, lo]]; }; }; } value;
                           struct outer { struct { [[int|float]] x; } at; };
                           struct [[|__attribute__((aligned(32)))]] block { char bytes[32]; };)",
                        "void f(struct flags a, value b, struct outer c, struct block *d) {}"),
              UnorderedElementsAre("! struct flags: a 3 → 4 bits wide; b moved bit 3 → 4 (used by f)",
                                   "! struct value: hi moved 6 → 4; lo moved 4 → 6 (used by f)",
                                   "! struct outer.at: x retyped int → float (used by f)",
                                   "! struct block: alignment 1 → 32 (used by f)"));
}

TEST_F(InterfaceChanges, ComparesEnumerators) {
  EXPECT_THAT(c_changes(R"(enum color { RED, GREEN, BLUE = [[2|3]] };
                           typedef enum { FAST, [[|SAFE,]] MODE_COUNT } mode;
                           enum sign { LOW = [[-1|-2]], [[HIGH|TOP]] = 5 [[, GONE|]] };)",
                        "void paint(enum color a, mode b, enum sign c) {}"),
              ElementsAre("! enum color: BLUE 2 → 3 (used by paint)",
                          "! enum sign: LOW -1 → -2; GONE removed; HIGH renamed to TOP (used by paint)",
                          "enum mode: SAFE = 1 added; MODE_COUNT 1 → 2 (used by paint)"));
}

TEST_F(InterfaceChanges, ComparesSignaturesAndVariables) {
  EXPECT_THAT(
      c_changes("typedef int same;", R"(int open_db(const char *path [[|, int flags]]) { return 0; }
                       void say(int level [[|, ...]]) {}
                       void look([[|const]] char *text) {}
                       void spelled([[int|const same]] x) {}
                       void each(void (*visit)([[int|long]])) {}
                       [[|int]] [[void|]] start(void) {}
                       const int table[ [[2|3]] ] = {1};
                       static void hidden([[int|long]] x) {}
                       void *keep(void) { return hidden; })"),
      ElementsAre("! void say(int) → void say(int, ...)", "! void each(void (*)(int)) → void each(void (*)(long))",
                  "! variable table: const int [2] → const int [3]",
                  "! int open_db(const char *) → int open_db(const char *, int)",
                  "void look(char *) → void look(const char *)", "void start(void) → int start(void)"));
}

TEST_F(InterfaceChanges, BlamesOnlyTheRoot) {
  EXPECT_THAT(c_changes(R"(typedef [[int|long]] id;
                           struct point { int x; [[|int y;]] };
                           struct shape { struct point corners[2]; int color; struct shape *next; };
                           struct row { id key; int value; void (*visit)(struct shape *); };)",
                        "id f(struct row *a) { return 0; } id other(id a, struct shape *b) { return 0; }"),
              ElementsAre("! typedef id: int → long (used by f)",
                          "! struct point: member int y added at offset 4; size 4 → 8 bytes (used by other)"));
}

TEST_F(InterfaceChanges, KeepsQuietAboutWhatASourceFileHides) {
  EXPECT_THAT(c_changes("typedef struct db db;", R"(struct db { [[|long cache;]] int file; };
                                                    struct shown { [[int|float]] x; };
                                                    void f(db *a, struct shown b) {})"),
              ElementsAre("! struct shown: x retyped int → float (used by f)"));
}

TEST_F(InterfaceChanges, RanksWhatMayBeOpaqueLastAndFoldsWhatItHolds) {
  write_both("state.h", "struct inner { [[int|float]] x; }; struct db { [[int|float]] y; struct inner *z; };");
  EXPECT_THAT(c_changes("typedef struct db db; struct far { [[int|float]] x; }; struct near { [[int|float]] x; };",
                        "#include \"state.h\"\nvoid f(db *a, struct far *b, struct near c) {}"),
              ElementsAre(testing::StartsWith("! struct near"), testing::StartsWith("! struct far"),
                          "struct db: y retyped int → float (perhaps opaque; used by f)",
                          "1 type that callers may never see changed: struct inner"));
}

TEST_F(InterfaceChanges, FollowsSymbolVersionsAndAliases) {
  write_both("versions", "V1 { global: f; alias; local: *; }; [[|V2 { global: f; } V1;]]");
  write_library("lib.c", "", R"([[int f(int x) { return x; }|
                                  int old(int x) { return x; } __asm__(".symver old, f@V1");
                                  int f(int x, int y) { return y; } __asm__(".symver f, f@@@V2");]]
                                static void target([[int|long]] x) {}
                                void alias([[int|long]]) __attribute__((alias("target")));)");
  EXPECT_THAT(changes_with("gcc -g -Wl,--version-script=versions"),
              ElementsAre("! void alias(int) → void alias(long)"));
}

TEST_F(InterfaceChanges, ReadsObjectFiles) {
  write_both("lib.c", "void f([[int|long]] x) {} [[int|char]] v;");
  sh("gcc -g -c a/lib.c -o a.o && gcc -g -c b/lib.c -o b.o");
  EXPECT_THAT(changes("a.o", "b.o"), ElementsAre("! void f(int) → void f(long)", "! variable v: int → char"));
}

TEST_F(InterfaceChanges, ComparesClasses) {
  EXPECT_THAT(
      cxx_changes(R"(namespace ui {
                       struct Tag { int tag; };
                       class Shape { public: virtual void draw(); [[|virtual void hide() {}]] virtual int area(); };
                       struct Circle : Shape { int area() override; [[|void draw() override {}]] virtual void roll(); };
                       struct Swap { virtual ~Swap(); [[virtual void a() = 0;|]] virtual void b() = 0;
                                     [[|virtual void a() = 0;]] };
                       struct Box [[|: Tag]] { int side; static [[int|long]] unused; [[int|long]] get(); [[|static]] void put(); };
                     })",
                  R"(namespace ui {
                       void Shape::draw() {} int Shape::area() { return 0; }
                       int Circle::area() { return 1; } void Circle::roll() {}
                       Swap::~Swap() {}
                       [[int|long]] Box::get() { return 0; } void Box::put() {}
                     })"),
      UnorderedElementsAre(
          "! int ui::Box::get() → long ui::Box::get()", "! ui::Box::put: now static",
          "! struct ui::Box: base ui::Tag added at offset 0; side moved 0 → 4; size 4 → 8 bytes (used by ui::Box::get)",
          "! struct ui::Swap: virtual a moved slot 2 → 3; virtual b moved slot 3 → 2 (used by ui::Swap::~Swap)",
          "! class ui::Shape: virtual hide added in slot 1; virtual area moved slot 1 → 2 (used by ui::Shape::area)"));
}

TEST_F(InterfaceChanges, LetsAMemberMoveIntoABase) {
  EXPECT_THAT(cxx_changes("struct Named { int id; }; struct Item [[|: Named]] { [[int id;|]] int size; };",
                          "Item f() { return {}; }"),
              ElementsAre("struct Item: base Named added at offset 0; id now inherited (used by f)"));
}

TEST_F(InterfaceChanges, LooksThroughTheStandardLibrarysTemplates) {
  EXPECT_THAT(cxx_changes(R"(#include <vector>
                             struct Item { [[int|float]] x; };
                             struct List { std::vector<Item> items; std::vector<[[int|long]]> sizes; };)",
                          "List f() { return List{{Item()}, {1}}; }"),
              ElementsAre(testing::StartsWith("! struct List: sizes retyped std::vector<int"),
                          "! struct Item: x retyped int → float (used by f)"));
}

TEST_F(InterfaceChanges, CompletesADeclarationFromAnotherUnit) {
  write_both("item.h", "namespace n { struct Outer { struct Item; }; struct Outer::Item { [[int|float]] x; }; }");
  write_both("other.cpp", "#include \"item.h\"\n__attribute__((visibility(\"hidden\"))) n::Outer::Item item;");
  EXPECT_THAT(cxx_changes("namespace n { struct Outer { struct Item; }; }", "void f(n::Outer::Item*) {}"),
              ElementsAre("! struct n::Outer::Item: x retyped int → float (used by f)"));
}

TEST_F(InterfaceChanges, SurvivesDeepAndForkingTypes) {
  std::string header = "struct s0 { [[int|float]] x; }; typedef void (*f0)(void);\n";
  for (int i = 1; i <= 3000; ++i) header += fmt::format("struct s{} {{ struct s{} *a, *b; }};\n", i, i - 1);
  for (int i = 1; i <= 18; ++i) header += fmt::format("typedef void (*f{0})(f{1}, f{1});\n", i, i - 1);
  write_library("lib.c", header, "void f(f18 b, struct s3000 *a, int " + std::string(1000, '*') + "c) {}");
  EXPECT_THAT(changes_with("gcc -g"), ElementsAre("! struct s0: x retyped int → float (used by f)"));

  const OpenLibrary library(read("a.so"));
  EXPECT_THROW(library.changes_to(library, Budget({.timeout_seconds = 0})), LimitError);
}

// Uses much of what compilers describe differently, with one change among it.
class InterfaceToolchains : public Libraries {
 protected:
  void expect_one_change_across(const std::vector<std::string>& compilers) const {
    build("a", compilers.front(), "a.so");
    for (const std::string& compiler : compilers) {
      build("b", compiler, "b.so");
      EXPECT_THAT(changes("a.so", "b.so"), ElementsAre("! struct probe: x retyped int → float (used by f)"))
          << compiler;
    }
  }

  void write_c() const {
    write_both("other.c", "#include \"api.h\"\nvoid other(struct all *a, const grid *g) {}");
    write_library("lib.c", R"(#include <stdarg.h>
      #include <stddef.h>
      #include <stdio.h>
      typedef int row[3]; typedef row grid[2];
      typedef float lanes __attribute__((vector_size(16)));
      typedef int wide __attribute__((aligned(16)));
      enum big { LEAST = -2147483647 - 1, MOST = 200 };
      enum huge { TOP = 0xffffffffu };
      struct probe { [[int|float]] x; };
      struct __attribute__((packed)) tight { char a : 3; long b : 62; unsigned c : 32; int : 0; };
      struct lined { _Alignas(32) char a; };
      struct holds { wide a; };
      struct all { unsigned long a; long long b; _Bool c; _Complex double d; long double e; const grid g; lanes h;
                   _Atomic int i; va_list j; FILE *k; max_align_t l; enum big m; enum huge n; struct tight o;
                   struct lined p; struct holds q; unsigned __int128 r; int (*old)(); struct probe *probe;
                   const char *const names[2]; wchar_t w; char none[0]; char rest[]; };
      extern const short table[];)",
                  R"(const short table[3] = {1};
      __thread int local;
      void f(struct all *restrict a, const int unused, va_list list, int n, int vla[n][n], ...) {}
      int same1(int *p) { return *p; }
      int same2(unsigned *p) { return *p; }
      void nothing() {})");
  }
};

TEST_F(InterfaceToolchains, AgreeOnC) {
  write_c();
  expect_one_change_across({"gcc -g", "gcc -g -O2", "gcc -gdwarf-2", "gcc -gdwarf-4 -gz -Os", "gcc -g -O2 -flto",
                            "gcc -gdwarf-4 -fdebug-types-section", "clang-19 -g", "clang-19 -gdwarf-4 -O2",
                            "clang-19 -g -O2 -flto -ffunction-sections -fuse-ld=lld -Wl,--icf=all"});
}

TEST_F(InterfaceToolchains, AgreeOnCxx) {
  write_library("lib.cpp", R"(#include <array>
    #include <utility>
    struct probe { [[int|float]] x; };
    namespace n { inline namespace v1 {
    enum class Kind : unsigned char { a, b = 200 };
    template <typename T, long N, Kind K, typename... Rest> struct Box { T items[N]; };
    struct Base { virtual ~Base(); virtual int get() const; static int count; static constexpr int most = 3; };
    struct Left : virtual Base { Left(); int get() const override; };
    struct Right { virtual void put(long) {} };
    struct All : Left, Right, Box<unsigned long, 2, Kind::b, const char*, short> {
      All(); void put(long) override; auto guess(); static void make();
      int All::*field; int (All::*method)() const; decltype(nullptr) null; char16_t letter; bool flag : 1;
      std::array<std::pair<long, const char*>, 3> pairs; union { int i; float f; }; enum { one } unnamed;
      struct Nested { probe* p; } nested;
    };
    template <typename... T> int pack(T...) { return 0; }
    } })",
                R"(namespace n {
    Base::~Base() {} int Base::get() const { return 0; } int Base::count;
    Left::Left() {} int Left::get() const { return 1; }
    All::All() {} void All::put(long) {} auto All::guess() { return 1L; } void All::make() {}
    template int pack(int, long);
    }
    extern "C" void f(n::All&& all, probe p) {})");
  expect_one_change_across({"g++ -g", "g++ -gdwarf-4 -O2", "g++ -g -O2 -flto", "g++ -g -fdebug-types-section",
                            "clang++-19 -g", "clang++-19 -gdwarf-4 -O2 -fdebug-types-section",
                            "clang++-19 -g -O2 -flto -fuse-ld=lld"});
}

TEST_F(InterfaceToolchains, SayNothingWithoutTypes) {
  write_c();
  build("a", "gcc -g", "a.so");
  for (const char* compiler : {"gcc -g1", "gcc -g1 -O2 -flto", "clang-19 -g1 -O2", "gcc -g -gsplit-dwarf", "gcc"}) {
    build("b", compiler, "b.so");
    EXPECT_THAT(changes("a.so", "b.so"), IsEmpty()) << compiler;
    EXPECT_THAT(changes("b.so", "a.so"), IsEmpty()) << compiler;
  }
}

TEST_F(InterfaceToolchains, FollowDwzIntoItsSharedFile) {
  write_c();
  changes_with("gcc -g -O1");
  sh("cp b.so twin.so && dwz -m shared.debug b.so twin.so");
  const OpenLibrary before(read("a.so"));
  EXPECT_THAT(before.changes_to(OpenLibrary(read("b.so"), read("shared.debug"))),
              ElementsAre("! struct probe: x retyped int → float (used by f)"));
  EXPECT_THAT(changes("a.so", "b.so"), IsEmpty()) << "without the shared file, nothing is known";
}

}  // namespace
}  // namespace binsmith::test
