#include "symbols/source_map.h"

#include <fmt/format.h>

#include <random>

#include "base/parallel.h"
#include "base/text.h"
#include "support/workspace.h"

namespace binsmith::test {
namespace {

using symbols::no_index;
using testing::Contains;
using testing::ElementsAre;
using testing::IsEmpty;
using testing::IsSupersetOf;

constexpr const char* common_header = R"(extern volatile int sink;
static inline int square(int x) {
  sink = x;
  return x * x;
}
static inline int cube(int x) {
  return square(x) * x;
}
)";

constexpr const char* first_file = R"(#include "../common.h"
volatile int sink;
__attribute__((cold, noinline)) void complain(int x) { sink = -x; }
__attribute__((noinline)) static int helper(int x) { return cube(x) + 1; }
int unused(int x) { return cube(x) - 7; }
int second(int x);
int first(int n) {
  int sum = 0;
  for (int i = 0; i < n; ++i) {
    if (sink == 77) {
      complain(square(i));
      complain(sum);
    }
    sum += helper(i) + square(sum);
  }
  return sum + second(n);
}
)";

constexpr const char* second_file = R"(#include "../common.h"
__attribute__((noinline)) static int helper(int x) { return cube(x + 2) + 2; }
int second(int x) { return helper(x) + square(x); }
)";

constexpr const char* classes = R"(namespace outer {
namespace {
struct Hidden {
  int get(int k) const;
};
int Hidden::get(int k) const { return k; }
}
struct Shown {
  explicit Shown(int);
  virtual ~Shown();
};
Shown::Shown(int) {}
Shown::~Shown() {}
template <typename T> static T twice(T x) { return x + x; }
int run(const Shown& shown, int (Shown::*)(int), int k) {
  return Hidden().get(k) + twice(k) + twice('a');
}
}
int with_lambdas(int k) {
  auto add = [&](int x) { return x + k; };
  auto take = [&](int x) { return x - k; };
  return add(1) + take(2);
}
void operator delete(void*) noexcept {}
void operator delete(void*, decltype(sizeof 0)) noexcept {}
)";

std::string spelled(const symbols::SourceMap& map, const symbols::Position& position) {
  return position.line == 0 ? "?" : fmt::format("{}:{}:{}", map.files[position.file], position.line, position.column);
}

// The function and position of each frame, from the innermost.
std::string frames_at(const symbols::SourceMap& map, uint64_t address) {
  std::string frames;
  symbols::Position position = map.position_at(address);
  for (uint32_t scope = map.scope_at(address); scope != no_index; scope = map.scopes[scope].parent) {
    frames += fmt::format("{} {} ", map.functions[map.scopes[scope].function].name, spelled(map, position));
    position = map.scopes[scope].called_at;
  }
  return frames;
}

// Of llvm-symbolizer's answer. It names the outermost function by its symbol, with any ".cold".
std::string frames_in(const Json& answer) {
  std::string frames;
  for (const Json& frame : answer["Symbol"].items) {
    if (frame["StartLine"].text == "0") continue;
    const std::string path = std::filesystem::path(frame["FileName"].text).lexically_normal();
    const std::string& line = frame["Line"].text;
    frames += fmt::format("{} {} ", cut(frame["FunctionName"].text, '.').first,
                          line == "0" ? "?" : fmt::format("{}:{}:{}", path, line, frame["Column"].text));
  }
  return frames;
}

// "name at file:line" for each.
std::vector<std::string> functions_in(const symbols::SourceMap& map) {
  std::vector<std::string> functions;
  functions.reserve(map.functions.size());
  for (const auto& function : map.functions)
    functions.push_back(
        fmt::format("{} at {}:{}", function.name, map.files.at(function.declared.file), function.declared.line));
  std::ranges::sort(functions);
  return functions;
}

std::string signature_of(const symbols::SourceMap& map, std::string_view name) {
  const auto function = std::ranges::find(map.functions, name, &symbols::SourceFunction::name);
  if (function == map.functions.end()) return "";
  std::string signature = function->return_type;
  for (const auto& [type, parameter] : function->parameters) signature += fmt::format("; {}: {}", parameter, type);
  return signature;
}

class SourceMap : public Workspace {
 protected:
  SourceMap() {
    sh("mkdir a b");
    write("common.h", common_header);
    write("a/util.c", first_file);
    write("b/util.c", second_file);
  }

  void build(const std::string& compiler, const std::string& sources = "a/util.c b/util.c") const {
    sh(fmt::format("{} -g -fdebug-prefix-map=$PWD=/src -nostdlib -static -Wl,-e,first {} -o built", compiler, sources));
  }

  symbols::SourceMap map_of(const std::string& name, const std::vector<std::string>& roots = {}) const {
    return symbols::read_source_map(elf::File(read(name)), path_of(name), roots);
  }

  std::string path_of(const std::string& name) const { return std::string(trim(sh("realpath " + name))); }

  void expect_frames_of_llvm(const symbols::SourceMap& map, const std::string& name) const {
    const std::string bytes = read(name);
    const elf::File file(bytes);
    const elf::Section& text = *file.find(".text");
    const std::string answers = sh(fmt::format("seq {} {} | llvm-symbolizer --inlines --output-style=JSON --obj={}",
                                               text.address, text.address + text.size - 1, name));
    uint64_t address = text.address;
    for (const std::string_view answer : split_lines(answers)) {
      ASSERT_EQ(frames_at(map, address), frames_in(parse_json(answer).value_or(Json{}))) << "at " << address;
      ++address;
    }
    EXPECT_EQ(address, text.address + text.size);
  }
};

TEST_F(SourceMap, AgreesWithLlvmAtEveryAddress) {
  for (const char* compiler :
       {"gcc -O0", "gcc -O2", "gcc -O2 -gdwarf-4 -gz", "gcc -O2 -gdwarf-2", "gcc -O2 -gdwarf64", "gcc -O2 -m32",
        "clang -O0", "clang -O2 -ffunction-sections", "clang -O2 -gdwarf-4", "clang -O2 -flto -fuse-ld=lld",
        "aarch64-linux-gnu-gcc -O2", "clang -O2 --target=aarch64-linux-gnu -fuse-ld=lld",
        "clang -O2 --target=aarch64_be-linux-gnu -fuse-ld=lld"}) {
    SCOPED_TRACE(compiler);
    build(compiler);
    const symbols::SourceMap map = map_of("built");
    EXPECT_THAT(map.problems, IsEmpty());
    EXPECT_THAT(functions_in(map), Contains("square at /src/common.h:2"));
    expect_frames_of_llvm(map, "built");
  }
}

TEST_F(SourceMap, HasEachFunctionOnceAndNoneThatWasDiscarded) {
  for (const std::string compiler : {"gcc -O0", "gcc -O2", "gcc -O2 -gdwarf-4", "gcc -O2 -flto -flto-partition=max",
                                     "clang -O2 -fuse-ld=lld", "clang -O2 -gdwarf-4 -fuse-ld=lld"}) {
    SCOPED_TRACE(compiler);
    build(compiler + " -ffunction-sections -Wl,--gc-sections");
    const symbols::SourceMap map = map_of("built");
    EXPECT_THAT(functions_in(map),
                ElementsAre("complain at /src/a/util.c:3", "cube at /src/common.h:6", "first at /src/a/util.c:7",
                            "helper at /src/a/util.c:4", "helper at /src/b/util.c:2", "second at /src/b/util.c:3",
                            "square at /src/common.h:2"));
    EXPECT_EQ(map.scope_at(4), no_index);
    EXPECT_EQ(map.position_at(4), symbols::Position{});
  }
}

TEST_F(SourceMap, PutsAColdPartInItsFunction) {
  build("gcc -O2");
  const std::string address = sh("nm built | awk '$3 == \"first.cold\" { printf $1 }'");
  EXPECT_THAT(frames_at(map_of("built"), parse_number(address, 16).value_or(0)), HasSubstr("first /src/a/util.c:11:"));
}

TEST_F(SourceMap, NamesFunctionsWithTheirNamespacesAndClasses) {
  write("c.cpp", classes);
  for (const std::string compiler :
       {"g++", "g++ -fdebug-types-section", "g++ -gdwarf-4 -fdebug-types-section", "clang++"}) {
    SCOPED_TRACE(compiler);
    sh(compiler + " -g -fdebug-prefix-map=$PWD=/src -shared -fPIC -nostdlib c.cpp -o built");
    const symbols::SourceMap map = map_of("built");
    EXPECT_THAT(functions_in(map),
                IsSupersetOf({"outer::(anonymous namespace)::Hidden::get at /src/c.cpp:6",
                              "outer::Shown::Shown at /src/c.cpp:12", "outer::twice<int> at /src/c.cpp:14",
                              "outer::twice<char> at /src/c.cpp:14"}));
    for (const int line : {20, 21})
      EXPECT_THAT(
          functions_in(map),
          Contains(testing::MatchesRegex(fmt::format(R"(with_lambdas.*::operator\(\) at /src/c.cpp:{})", line))));
    for (const char* symbol : {"_ZN5outer5ShownC2Ei", "_ZN5outer5ShownD2Ev"})
      EXPECT_EQ(std::ranges::count(map.functions, symbol, &symbols::SourceFunction::symbol), 1) << symbol;
    EXPECT_EQ(signature_of(map, "outer::run"),
              "int; shown: const outer::Shown &; : int (outer::Shown::*)(int); k: int");
  }
}

TEST_F(SourceMap, SpellsTypesAsInTheSource) {
  write("types.c", R"(typedef unsigned char byte;
struct state;
const char* first(struct state* s, const byte* const* data, int (*next)(void), int (*grid)[2][3], ...) { return 0; })");
  for (const char* compiler : {"gcc -O2", "clang -O2"}) {
    build(compiler, "types.c");
    EXPECT_EQ(
        signature_of(map_of("built"), "first"),
        "const char *; s: struct state *; data: const byte *const *; next: int (*)(void); grid: int (*)[2][3]; : ...");
  }
}

TEST_F(SourceMap, PutsQualifiersAndEllipsesWhereTheyBelong) {
  write("types.c", "int first(int* const volatile* a, int (*b)()) { return 0; }");
  build("gcc -O2", "types.c");
  EXPECT_EQ(signature_of(map_of("built"), "first"), "int; a: int *const volatile *; b: int (*)()");
  write("types.cpp", R"(struct S; extern "C" int first(int S::* const a, void (*b)(...)) { return 0; })");
  build("g++ -O2", "types.cpp");
  EXPECT_EQ(signature_of(map_of("built"), "first"), "int; a: int S::*const; b: void (*)(...)");
}

TEST_F(SourceMap, FollowsDwzIntoTheSharedFile) {
  for (const char* compiler : {"gcc -O2", "gcc -O2 -gdwarf-4"}) {
    SCOPED_TRACE(compiler);
    build(compiler);
    sh(R"(mkdir -p root/.dwz; cp built one; cp built two; cp built three; cp built four
          dwz -m root/.dwz/binsmith-test.debug -M /usr/lib/debug/.dwz/binsmith-test.debug one two
          dwz -m beside -r three four
          objcopy --only-keep-debug one)");
    for (const symbols::SourceMap& map : {map_of("one", {path_of("root")}), map_of("three")}) {
      EXPECT_THAT(map.problems, IsEmpty());
      EXPECT_EQ(functions_in(map), functions_in(map_of("built")));
      EXPECT_EQ(signature_of(map, "first"), "int; n: int");
      expect_frames_of_llvm(map, "built");
    }
    EXPECT_THAT(map_of("one").problems, ElementsAre(HasSubstr("binsmith-test.debug, which was not found")));
  }
}

TEST_F(SourceMap, FollowsDebugSupIntoAFileWithItsChecksum) {
  build("gcc -O2");
  sh("cp built one; cp built two; dwz --dwarf-5 -m beside one two");
  const symbols::SourceMap map = map_of("one");
  EXPECT_THAT(map.problems, IsEmpty());
  EXPECT_EQ(functions_in(map), functions_in(map_of("built")));
  build("gcc -O0 -Dsink=other");
  sh("cp built three; dwz --dwarf-5 -m beside built three");
  EXPECT_THAT(map_of("one").problems, ElementsAre(HasSubstr("beside, which was not found")));
}

TEST_F(SourceMap, HasOnlyLinesWithSplitDwarf) {
  for (const std::string compiler : {"gcc -O2", "gcc -O2 -gdwarf-4", "clang -O2"}) {
    SCOPED_TRACE(compiler);
    build(compiler);
    const symbols::SourceMap whole = map_of("built");
    build(compiler + " -gsplit-dwarf");
    const symbols::SourceMap split = map_of("built");
    EXPECT_THAT(split.problems, ElementsAre(HasSubstr("inlining is unknown in 2 units")));
    ASSERT_THAT(whole.line_rows, Not(IsEmpty()));
    for (const auto& [address, position] : whole.line_rows)
      EXPECT_EQ(spelled(split, split.position_at(address)), spelled(whole, position));
  }
}

TEST_F(SourceMap, IsEmptyWithoutDebugInformation) {
  build("gcc -s");
  const symbols::SourceMap map = map_of("built");
  EXPECT_TRUE(map.functions.empty() && map.line_rows.empty() && map.problems.empty());
}

TEST_F(SourceMap, KeepsTheUnitsAroundADamagedOne) {
  build("gcc -O2");
  std::string bytes = read("built");
  bytes[elf::File(bytes).find(".debug_info")->offset + 12] = 127;  // The first entry's code.
  const symbols::SourceMap map = symbols::read_source_map(elf::File(bytes), "", {});
  EXPECT_THAT(map.problems, ElementsAre(HasSubstr("the DWARF unit at 0x0 is damaged")));
  EXPECT_THAT(functions_in(map), Contains("second at /src/b/util.c:3"));
}

TEST_F(SourceMap, EndsAtAUnitThatIsCutShortInItsHeader) {
  build("gcc -O2");
  sh("objcopy --dump-section .debug_info=whole built");
  for (int size = 1; size < 12; ++size) {
    sh(fmt::format("head -c {} whole >part && objcopy --update-section .debug_info=part built cut", size));
    const std::string bytes = read("cut");
    EXPECT_THAT(symbols::read_source_map(elf::File(bytes), "", {}).problems,
                ElementsAre(HasSubstr("the DWARF unit at 0x0 is damaged")));
  }
}

TEST_F(SourceMap, CountsDamagedUnitsPastTheFirstFew) {
  build("gcc -O2");
  sh(R"(for _ in {1..1000}; do printf '\7\0\0\0\4\0\0\0\0\100\10'; done >units
    objcopy --update-section .debug_info=units built)");
  const std::string bytes = read("built");
  const std::vector<std::string> problems = symbols::read_source_map(elf::File(bytes), "", {}).problems;
  ASSERT_EQ(problems.size(), 5U);
  EXPECT_THAT(problems.back(), HasSubstr("996 more problems"));
}

TEST_F(SourceMap, SurvivesRandomDamage) {
  std::mt19937 random(7);
  for (const char* compiler : {"gcc -O2 -flto", "gcc -O2 -gdwarf-4", "clang -O2 -ffunction-sections"}) {
    build(compiler);
    const std::string original = read("built");
    const elf::File file(original);
    std::vector<elf::Section> sections = file.sections();
    std::erase_if(sections, [](const elf::Section& section) { return !section.name.starts_with(".debug"); });
    size_t noticed = 0;
    for (int round = 0; round < 1000; ++round) {
      std::string bytes = original;
      for (int change = 0; change < 3; ++change) {
        const elf::Section& section = sections[random() % sections.size()];
        bytes[section.offset + random() % section.size] = static_cast<char>(random());
      }
      const symbols::SourceMap map = symbols::read_source_map(elf::File(bytes), "", {});
      for (const symbols::ScopeRow& row : map.scope_rows)
        ASSERT_EQ(frames_at(map, row.address).empty(), row.scope == no_index);
      noticed += map.problems.size();
    }
    EXPECT_GT(noticed, 100U);
  }
}

TEST_F(SourceMap, IsTheSameWithThreads) {
  build("gcc -O2 -flto -flto-partition=max");
  const symbols::SourceMap alone = map_of("built");
  with_threads(4, [&] {
    const symbols::SourceMap map = map_of("built");
    EXPECT_EQ(map.files, alone.files);
    EXPECT_TRUE(std::ranges::equal(map.scopes, alone.scopes, {}, &symbols::Scope::function, &symbols::Scope::function));
  });
}

}  // namespace
}  // namespace binsmith::test
