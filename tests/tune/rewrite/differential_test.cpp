// Generated programs must print the same before and after each kind of rewriting. REWRITE_SEED makes other programs.
#include <array>
#include <cstdlib>

#include "tune/rewrite/random_program.h"
#include "tune/rewrite/rewriting.h"

namespace binsmith::test {
namespace {

struct Rewrite {
  const char* output;
  const char* command;
};

// In this order, and each output has run before the next is made.
constexpr auto rewrites = std::to_array<Rewrite>({
    {"cheap", "instrument program"},
    {"exact", "instrument program --exact"},
    {"fast", "optimize program --profile cheap.calm --all"},
});

struct Build {
  const Machine* machine;
  bool is_clang;
  bool is_cpp;
  const char* flags;
};

constexpr auto builds = std::to_array<Build>({
    {&x86_64, false, false, "-O0"},
    {&x86_64, false, false, "-Os -fno-pic -no-pie -s"},
    {&x86_64, false, true, "-O2 -s"},
    {&x86_64, false, true, "-O3 -fcf-protection"},
    {&x86_64, true, false, "-O2 -fno-pic -no-pie"},
    {&x86_64, true, false, "-Oz -s"},
    {&x86_64, true, true, "-O0 -s"},
    {&x86_64, true, true, "-O2 -fuse-ld=lld"},
    {&aarch64, false, false, "-O2 -s"},
    {&aarch64, false, true, "-O1 -fno-pic -no-pie"},
    {&aarch64, false, true, "-Os -mbranch-protection=standard"},
    {&aarch64, true, false, "-O0"},
    {&aarch64, true, false, "-Oz -s"},
    {&aarch64, true, true, "-O2 -s -fuse-ld=lld"},
});

class Differential : public Rewriting, public testing::WithParamInterface<size_t> {
 protected:
  const Build& build() const { return builds.at(GetParam()); }

  void compile() const {
    const char* chosen = std::getenv("REWRITE_SEED");
    const size_t seed = (chosen != nullptr ? std::stoul(chosen) : 0) * builds.size() + GetParam();
    const auto& [machine, is_clang, is_cpp, flags] = build();
    const std::string source = is_cpp ? "program.cpp" : "program.c";
    const std::string compiler = is_clang ? (is_cpp ? "clang++ --target=" : "clang --target=") + machine->name
                                          : machine->name + (is_cpp ? "-g++" : "-gcc");
    write(source, random_program(static_cast<unsigned>(seed), is_cpp));
    sh(fmt::format("{} -w {} {} -o program", compiler, flags, source));
  }

  std::string output_of(const std::string& command) const { return sh(build().machine->runner + "./" + command); }

  std::string counts_in(const std::string& profile) const {
    return sh("binsmith profile show program " + profile + " --json - | jq -c '.functions[]'");
  }
};

TEST_P(Differential, OutputIsTheSameAndCheapCountsAreExact) {
  compile();
  const std::string calm = output_of("program");
  const std::string escaping = output_of("program escape");
  for (const auto& [output, command] : rewrites) {
    SCOPED_TRACE(command);
    EXPECT_EQ(json_of(fmt::format("binsmith {} -o {} --json -", command, output))["skipped"].spelled(), "[]");
    EXPECT_EQ(output_of(output), calm);
    sh(fmt::format("[ ! -e {0}.profile ] || cp {0}.profile {0}.calm", output));
    EXPECT_EQ(output_of(std::string(output) + " escape"), escaping);
  }
  EXPECT_THAT(counts_in("exact.calm"), HasSubstr(R"("count":60)"));
  EXPECT_EQ(counts_in("cheap.calm"), counts_in("exact.calm"));
}

INSTANTIATE_TEST_SUITE_P(Rewrite, Differential, testing::Range<size_t>(0, builds.size()));

}  // namespace
}  // namespace binsmith::test
