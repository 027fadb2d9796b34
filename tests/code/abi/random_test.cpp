// Random structs with one random edit, judged by what the compiler itself says of their layout, and by abidiff.
#include <fmt/format.h>

#include <random>

#include "base/error.h"
#include "code/abi/libraries.h"

namespace binsmith::test {
namespace {

// Each struct holds or points to the one before it, so the function that takes the last reaches them all.
class RandomStructs {
 public:
  explicit RandomStructs(unsigned seed) : random_(seed), edited_(below(count)) {
    for (size_t i = 0; i < count; ++i) {
      std::vector<std::string> members;
      for (size_t k = 2 + below(4); k > 0; --k) members.push_back(member(fmt::format("m{}", k)));
      if (i > 0) members.push_back(fmt::format("struct s{} {}link;", i - 1, below(2) == 0 ? "*" : ""));
      std::string body = fmt::format("{}", fmt::join(members, " "));
      if (i == edited_) body = fmt::format("[[{}|{}]]", body, fmt::join(edit(members), " "));
      header += fmt::format("struct s{} {{ {} }};\n", i, body);
    }
  }

  std::string subject() const { return fmt::format("struct s{}: ", edited_); }

  // Prints the size of the edited struct, and the offsets of the members that every struct keeps.
  std::string probe() const {
    return fmt::format(R"(#include <stddef.h>
      #include <stdio.h>
      #include "api.h"
      int main(void) {{ printf("%zu %zu %zu", sizeof(struct s{0}), offsetof(struct s{0}, m1), offsetof(struct s{0}, m2)); }})",
                       edited_);
  }

  static constexpr size_t count = 4;
  std::string header;

 private:
  size_t below(size_t limit) { return random_() % limit; }

  std::string member(const std::string& name) {
    constexpr std::array types = {"char", "short", "int", "unsigned long", "double", "void *", "long double"};
    const char* type = types[below(types.size())];
    return fmt::format("{} {}{};", type, name, below(4) == 0 ? fmt::format("[{}]", 1 + below(5)) : "");
  }

  std::vector<std::string> edit(std::vector<std::string> members) {
    const auto place = members.begin() + static_cast<ptrdiff_t>(below(members.size() - 1));
    if (below(3) == 0) {
      std::iter_swap(place, place + 1);
    } else {
      members.insert(place, below(3) == 0 ? "unsigned added : 3;" : member("added"));
    }
    return members;
  }

  std::mt19937 random_;
  size_t edited_;
};

class RandomInterfaces : public Libraries {
 protected:
  void write_structs(const RandomStructs& structs) const {
    write_library("lib.c", structs.header, fmt::format("void f(struct s{} *p) {{}}", RandomStructs::count - 1));
  }
};

TEST_F(RandomInterfaces, BreakCallersExactlyIfTheCompilerMovedSomething) {
  for (unsigned seed = 1; seed <= 10; ++seed) {
    const RandomStructs structs(seed);
    SCOPED_TRACE(structs.header);
    write_structs(structs);
    write("probe.c", structs.probe());
    build("a", "gcc -g", "a.so");
    build("b", seed % 2 == 0 ? "clang-19 -g -O1" : "gcc -gdwarf-4", "b.so");
    const std::string old = sh("gcc -Ia probe.c -o probe && ./probe");
    const std::string now = sh("gcc -Ib probe.c -o probe && ./probe");
    const std::string_view old_size = cut(old, ' ').first;
    const std::string_view new_size = cut(now, ' ').first;

    const Lines lines = changes("a.so", "b.so");
    const auto line = std::ranges::find_if(lines, [&](const auto& text) { return contains(text, structs.subject()); });
    ASSERT_NE(line, lines.end());
    EXPECT_EQ(contains(*line, fmt::format("size {} → {} bytes", old_size, new_size)), old_size != new_size) << *line;
    EXPECT_TRUE(old == now || line->starts_with('!')) << *line;
    // Only a new alignment can move an outer struct's members while this one keeps its size.
    EXPECT_TRUE(lines.size() == 1 || old_size == new_size) << fmt::format("{}", fmt::join(lines, "\n"));
  }
}

TEST_F(RandomInterfaces, BlameTheStructThatAbidiffBlames) {
  for (unsigned seed = 100; seed < 108; ++seed) {
    const RandomStructs structs(seed);
    SCOPED_TRACE(structs.header);
    write_structs(structs);
    const Lines lines = changes_with("gcc -g");
    ASSERT_FALSE(lines.empty());
    const std::string report = sh("abidiff --leaf-changes-only --no-show-locs a.so b.so || [ $? = 4 ]");
    const std::string_view subject = trim(cut(lines.front(), ':').first, "! ");
    EXPECT_THAT(report, HasSubstr(fmt::format("'{}' changed", subject)));
  }
}

TEST_F(RandomInterfaces, MeetDamageWithAnErrorOrAnAnswer) {
  write_structs(RandomStructs(1));
  write_both("more.cpp", R"(struct A { virtual int f(int (*)(A&)); enum E { x } e; union { int b : 3; A* c[2]; }; };
                            typedef const A T; struct B : A { T t; }; int A::f(int (*)(A&)) { return 0; } void g(B b) {})");
  build("a", "gcc -g -femit-class-debug-always", "a.so");
  const std::string bytes = read("a.so");
  const OpenLibrary intact(bytes);
  const elf::Section entries = *elf::File(bytes).find(".debug_info");
  int errors = 0;
  int answers = 0;
  for (unsigned seed = 0; seed < 3000; ++seed) {
    std::mt19937 random(seed);
    std::string damaged = bytes;
    for (int i = 0; i < 2; ++i) damaged[entries.offset + random() % entries.size] = static_cast<char>(random());
    const OpenLibrary library(damaged);
    try {
      answers += intact.changes_to(library).empty() ? 0 : 1;
      EXPECT_THAT(library.changes_to(library), testing::IsEmpty()) << "with seed " << seed;
    } catch (const FormatError&) {
      ++errors;
    }
  }
  EXPECT_GT(errors, 0);
  EXPECT_GT(answers, 0);
}

}  // namespace
}  // namespace binsmith::test
