// Whatever really runs is reachable, with no corpus to show the way. The programs are in roundabout/.
#include <fmt/core.h>

#include "support/workspace.h"

namespace binsmith::test {
namespace {

using Builds = std::initializer_list<std::string_view>;

constexpr std::string_view gcc = "gcc -O2";
constexpr std::string_view gcc_fixed = "gcc -O2 -fno-pie -no-pie";
constexpr std::string_view clang = "clang -O2";
constexpr std::string_view clang_fixed = "clang -O2 -fno-pie -no-pie -fuse-ld=lld";
constexpr std::string_view arm = "aarch64-linux-gnu-gcc -O2";
constexpr std::string_view arm_fixed = "aarch64-linux-gnu-gcc -O2 -fno-pie -no-pie";

class ReachRoundabout : public Workspace {
 protected:
  // Runs the program, and then names each function that `reach` is wrong about, with and without symbols.
  std::string mistakes(std::string_view program, std::string_view build, int kind, std::string_view entry) const {
    return sh(fmt::format(R"sh(programs=$project/tests/reach/roundabout
      {0} -w -DKIND={1} "$programs"/{2}.c -o app
      cp app started
      if [[ '{0}' == *-shared* ]]; then $(cut -d' ' -f1 <<<'{0}') ./app -o started; fi
      if [[ '{0}' == aarch64* ]]; then qemu-aarch64 -L /usr/aarch64-linux-gnu ./started; else ./started; fi | sort -u >ran
      [ -s ran ]
      llvm-strip app -o bare
      nm app | awk '$2 ~ /[tTW]/ {{ sub(/^0*/, "0x", $1); print $1, $3 }}' >names
      for file in app bare; do
        binsmith reach $file -j1 --entry "$(awk '$2 == "{3}" {{ print $1 }}' names)" --json - |
          jq -r --arg file $file '.functions[] | select(.reachable and .module == $file) | .address' >reached
        awk -v file=$file 'FILENAME == "ran" {{ ran[$1] }} FILENAME == "reached" {{ reached[$1] }} FILENAME == "names" {{
          if ($2 in ran && !($1 in reached)) print file, "lacks", $2
          if ($2 ~ (file == "app" ? "^dead_" : "^dead_function") && $1 in reached) print file, "has", $2
        }}' ran reached names
      done)sh",
                          build, kind, program, entry));
  }

  void expect_right(std::string_view program, Builds builds, std::initializer_list<int> kinds = {0},
                    std::string_view entry = "main") const {
    for (const std::string_view build : builds) {
      for (const int kind : kinds) EXPECT_EQ(mistakes(program, build, kind, entry), "") << build << " -DKIND=" << kind;
    }
  }

  std::string reachable_handlers() const {
    return sh(
        R"(binsmith reach app --json - |
      jq -r '[.functions[] | select(.reachable and .folded == null).name] | sort | join(" ")')");
  }
};

TEST_F(ReachRoundabout, SetsInSectionsOfTheirOwn) {
  expect_right("sections", {gcc_fixed}, {0, 1, 2, 3, 4});
  expect_right("sections", {clang, arm, "gcc -O2 -fPIC -shared"});
}

TEST_F(ReachRoundabout, SetsThatALinkerScriptMarks) {
  expect_right("script",
               {R"(gcc -O2 -T "$programs"/script.ld)", R"(aarch64-linux-gnu-gcc -O2 -T "$programs"/script.ld)"});
}

TEST_F(ReachRoundabout, TablesIndexedFromOutside) {
  expect_right("biased", {gcc_fixed}, {0, 1, 2, 3, 4, 5, 7});
  expect_right("biased", {clang_fixed, arm, arm_fixed}, {3, 4});
  expect_right("biased", {gcc}, {6, 7});
}

TEST_F(ReachRoundabout, AGuardSaysWhichTableIsMeant) {
  expect_right("biased", {gcc_fixed}, {8});
  EXPECT_EQ(reachable_handlers(), "call letter_a letter_b letter_c main opaque\n");
}

TEST_F(ReachRoundabout, TablesWhoseMiddleIsReferredTo) {
  expect_right("divided", {gcc, clang_fixed, arm, "gcc -O2 -mcmodel=large"});
}

TEST_F(ReachRoundabout, ThreadLocalsOfAnExecutable) {
  expect_right("thread_locals", {arm}, {0, 4});
  expect_right("thread_locals", {gcc}, {2, 3, 4, 0});
  EXPECT_EQ(reachable_handlers(), "main own\n");
}

TEST_F(ReachRoundabout, ThreadLocalsOfALibrary) {
  expect_right("thread_locals",
               {"gcc -O2 -fPIC -shared", "gcc -O2 -fPIC -shared -mtls-dialect=gnu2",
                "gcc -O2 -fPIC -shared -ftls-model=initial-exec", "aarch64-linux-gnu-gcc -O2 -fPIC -shared"},
               {0, 1});
}

TEST_F(ReachRoundabout, PointersThatNoRelocationMarks) { expect_right("encoded", {clang, gcc_fixed, arm}); }

TEST_F(ReachRoundabout, WhatStartUpCodeInstallsOrPasses) { expect_right("installed", {gcc, arm_fixed}, {0}, "work"); }

TEST_F(ReachRoundabout, WhatStartUpCodeGivesTheCLibraryToKeep) {
  expect_right("kept", {gcc, arm_fixed, "gcc -O0"}, {0, 1}, "work");
  expect_right("kept", {clang});
}

TEST_F(ReachRoundabout, WhatIsFoundByName) {
  expect_right("by_name", {"gcc -O2 -Wl,--export-dynamic-symbol=command_list"}, {1});
  expect_right("by_name", {"gcc -O2 -rdynamic"}, {0});
}

}  // namespace
}  // namespace binsmith::test
