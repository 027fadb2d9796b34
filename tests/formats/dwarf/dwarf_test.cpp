#include <atomic>
#include <random>
#include <thread>

#include "base/error.h"
#include "dwarf/compile_units.h"
#include "dwarf/line_finder.h"
#include "dwarf/sections.h"
#include "support/workspace.h"

namespace binsmith::test {
namespace {

using dwarf::read_compile_units;

class Dwarf : public Workspace {
 protected:
  Dwarf() {
    write("one.c", "int one(int x) {\n  return x + 1;\n}\n");
    write("two.c", "int two(int x) { return x * 2; }\nint three(int x) { return x * 3; }\n");
  }

  // `command` compiles, given the output.
  std::string built(const std::string& command) const {
    sh(command + " -o built");
    return read("built");
  }

  static uint64_t start_of_code(const elf::File& file) {
    const elf::Section& text = *file.find(".text");
    return file.header().type == ET_REL ? dwarf::object_address(text.index, 0) : text.address;
  }
};

TEST_F(Dwarf, ReadsUnitsAndLinesInEveryForm) {
  for (const char* command :
       {"gcc -g -c", "gcc -gdwarf-4 -c", "gcc -g -gz -c", "gcc -g -gz=zlib-gnu -c", "gcc -g -gdwarf64 -c",
        "gcc -g -m32 -c", "clang -g -gz=zstd -c", "aarch64-linux-gnu-gcc -g -c", "clang -g --target=s390x-linux-gnu -c",
        "gcc -g -gz -shared -nostdlib", "clang -g -shared -nostdlib -fuse-ld=lld"}) {
    SCOPED_TRACE(command);
    const std::string bytes = built(fmt::format("{} -fdebug-prefix-map=$PWD=/src one.c", command));
    const elf::File file(bytes);
    const auto units = read_compile_units(file);
    ASSERT_EQ(units.size(), 1U);
    EXPECT_EQ(units[0].name, "one.c");
    EXPECT_EQ(units[0].directory, "/src");
    EXPECT_THAT(units[0].producer, HasSubstr(std::string_view(command).starts_with("clang") ? "clang" : "GNU C"));
    if (!file.is_64_bit()) continue;
    dwarf::LineFinder lines(file);
    EXPECT_EQ(lines.line_at(start_of_code(file)), (dwarf::SourceLine{"/src/one.c", 1}));
    EXPECT_EQ(lines.line_at(start_of_code(file) + 4096), std::nullopt);
  }
}

TEST_F(Dwarf, HasNoUnitsWithoutDebugInformation) {
  EXPECT_TRUE(read_compile_units(elf::File(built("gcc -c one.c"))).empty());
}

TEST_F(Dwarf, ThreadsMayReadOneFileAtOnce) {
  const std::string bytes = built("gcc -g -gz -shared -nostdlib one.c two.c");
  const elf::File file(bytes);
  std::atomic<int> right = 0;
  std::vector<std::jthread> threads(8);
  for (std::jthread& thread : threads) {
    thread = std::jthread([&] {
      for (int round = 0; round < 100; ++round) {
        const auto units = read_compile_units(file);
        if (units.size() == 2 && units[1].name == "two.c" && dwarf::LineFinder(file).line_at(start_of_code(file)))
          ++right;
      }
    });
  }
  threads.clear();
  EXPECT_EQ(right, 800);
}

TEST_F(Dwarf, DamageIsAnErrorAndNeverACrashOrAMessage) {
  for (const char* command :
       {"gcc -g -O2 -ffunction-sections -shared -nostdlib one.c two.c",
        "gcc -gdwarf-4 -O2 -ffunction-sections -shared -nostdlib one.c two.c",
        "clang -g -O2 -ffunction-sections -shared -nostdlib one.c two.c", "gcc -g -gz -c two.c"}) {
    const std::string original = built(command);
    const elf::File intact(original);
    std::vector<size_t> places;
    for (const elf::Section& section : intact.sections()) {
      if (section.name.find(".debug_") == std::string_view::npos) continue;
      for (size_t at = 0; at < section.size; ++at) places.push_back(section.offset + at);
    }

    std::mt19937 random(1);
    size_t refused = 0;
    testing::internal::CaptureStderr();
    for (size_t round = 0; round < 8 * places.size(); ++round) {
      std::string damaged = original;
      damaged[places[round % places.size()]] = static_cast<char>(random() % (round % 3 == 0 ? 256 : 48));
      if (round % 2 == 1) damaged[places[random() % places.size()]] = static_cast<char>(random());
      const elf::File file(damaged);
      try {
        dwarf::LineFinder lines(file);
        for (uint64_t offset = 0; offset < 48; offset += 16) lines.line_at(start_of_code(file) + offset);
        read_compile_units(file);
      } catch (const FormatError&) {
        ++refused;
      }
    }
    EXPECT_EQ(testing::internal::GetCapturedStderr(), "") << command;
    EXPECT_GT(refused, places.size() / 2) << command;
  }
}

}  // namespace
}  // namespace binsmith::test
