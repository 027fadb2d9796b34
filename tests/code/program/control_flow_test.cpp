// Small programs, each with one thing that a linear sweep gets wrong.
#include <fmt/core.h>

#include "base/text.h"
#include "program/program.h"
#include "support/workspace.h"

namespace binsmith::test {
namespace {

using program::Body;
using program::Doubt;
using program::Function;

class ControlFlow : public Workspace {
 protected:
  // `command` compiles, given the output.
  void build(const std::string& command) {
    sh(command + " -o built");
    program_.reset();
    bytes_ = read("built");
    program_.emplace(file_.emplace(bytes_));
  }

  const Function& function(std::string_view symbol) const {
    for (const Function& candidate : program_->functions()) {
      if (candidate.symbol == symbol && !candidate.is_stub) return candidate;
    }
    throw std::runtime_error(fmt::format("no function {}", symbol));
  }

  Body body(std::string_view symbol) const { return program_->body_of(function(symbol)); }

  void assemble_aarch64(std::string_view code) {
    write("f.s", fmt::format(".globl f\n.type f, %function\nf:\n{}\n.size f, . - f\n", code));
    build("aarch64-linux-gnu-gcc -shared -nostdlib f.s");
  }

  std::string bytes_;
  std::optional<elf::File> file_;
  std::optional<program::Program> program_;
};

TEST_F(ControlFlow, FollowsJumpTables) {
  std::string cases;
  for (int i = 0; i < 16; ++i) cases += fmt::format("case {0}: return use(y + {0}) * {1};\n", i, 2 * i + 3);
  write("f.c", fmt::format("__attribute__((noipa, noinline, weak)) int use(int y) {{ return y; }}\n"
                           "int f(int x, int y) {{ switch (x) {{ {} }} return 0; }}\nint main() {{}}\n",
                           cases));
  for (const char* compiler :
       {"gcc -O2", "gcc -O0", "gcc -O2 -fno-pie -no-pie", "gcc -O2 -c", "gcc -O2 -fcf-protection", "clang -O2",
        "clang -O0", "clang -O2 -fno-pie -c", "aarch64-linux-gnu-gcc -O2", "aarch64-linux-gnu-gcc -O2 -c",
        "clang --target=aarch64-linux-gnu -O2 -c", "clang --target=aarch64-linux-gnu -O0 -c"}) {
    SCOPED_TRACE(compiler);
    build(fmt::format("{} -w f.c", compiler));
    const Body f = body("f");
    EXPECT_EQ(f.doubt, Doubt::none);
    EXPECT_EQ(f.jump_tables.size(), 1U);
    for (const program::JumpTable& table : f.jump_tables) {
      EXPECT_EQ(table.targets.size(), 16U);
      EXPECT_EQ(std::set(table.targets.begin(), table.targets.end()).size(), 16U);
    }
  }
}

TEST_F(ControlFlow, ATableWithoutABoundEndsWhereTheNextBegins) {
  // Read as entries of the first table, those of the second lead to the nops.
  write("f.s", R"(
    .type f, @function
    f: lea 8f(%rip), %rdx; movslq (%rdx,%rdi,4), %rax; add %rdx, %rax; jmp *%rax
    1: ret
    2: lea 9f(%rip), %rcx; .fill 16, 1, 0x90; movslq (%rcx,%rsi,4), %rax; add %rcx, %rax; jmp *%rax
    3: .fill 16, 1, 0x90
    4: ret
    5: ret
    .size f, . - f
    .section .rodata
    8: .long 1b - 8b, 2b - 8b
    9: .long 4b - 9b, 5b - 9b
  )");
  build("clang --target=x86_64-linux-gnu -c f.s");
  const Body f = body("f");
  ASSERT_EQ(f.jump_tables.size(), 2U);
  EXPECT_EQ(f.jump_tables[0].targets.size(), 2U);
  EXPECT_EQ(f.jump_tables[1].targets.size(), 2U);
}

TEST_F(ControlFlow, JoinsColdPartsEvenWhenStripped) {
  write("f.c",
        "__attribute__((cold)) void warn(int); int use(int);\n"
        "int f(int x) { if (x < 0) { warn(x); warn(-x); } return use(x) + 1; }\n");
  ASSERT_THAT(sh("gcc -O2 -c f.c; nm f.o"), HasSubstr("f.cold"));
  for (const char* flags : {"-c", "-shared", "-shared -s"}) {
    build(fmt::format("gcc -O2 -fPIC f.c {}", flags));
    ASSERT_EQ(function("f").parts.size(), 2U) << flags;
    EXPECT_EQ(program_->function_at(function("f").parts[1].begin), &function("f")) << flags;
  }
}

TEST_F(ControlFlow, ACallEndsABlockOnlyIfItNeverReturns) {
  // The compiler is not told that `fail` never returns, so it puts code after the call.
  write("f.c",
        "#include <stdlib.h>\nint use(int);\n__attribute__((noipa)) static void fail(void) { abort(); }\n"
        "int goes_on(int x) { return use(use(x)) + 1; }\nint stops(int x) { fail(); return x; }\n");
  for (const char* compiler : {"gcc", "gcc -fno-plt", "aarch64-linux-gnu-gcc"}) {
    SCOPED_TRACE(compiler);
    build(fmt::format("{} -O2 -fPIC -shared f.c", compiler));
    EXPECT_FALSE(function("fail").returns);
    EXPECT_TRUE(function("goes_on").returns);
    EXPECT_EQ(body("goes_on").blocks.size(), 1U);
    const Body stops = body("stops");
    EXPECT_EQ(stops.instructions[stops.blocks[0].count - 1].flow, isa::Flow::call);
    EXPECT_TRUE(stops.blocks[0].successors.empty());
  }
}

TEST_F(ControlFlow, AnInstructionSpelledAsDataIsCode) {
  assemble_aarch64("cbz x0, 1f\n.word 0x4e80a400\n.word 0x91000400\n1: ret");
  ASSERT_THAT(sh("aarch64-linux-gnu-objdump -d built"), HasSubstr(".word"));
  EXPECT_EQ(body("f").instructions.size(), 4U);
  EXPECT_EQ(body("f").blocks.size(), 3U);
  EXPECT_TRUE(body("f").data.empty());
}

TEST_F(ControlFlow, ALiteralPoolIsDataEvenIfItDecodes) {
  // The pool spells `add` and `ret`, and is not marked as data.
  assemble_aarch64("ldr x0, 1f\nb 2f\n1: .inst 0x91000400, 0xd65f03c0\n2: ret");
  const Body f = body("f");
  EXPECT_EQ(f.instructions.size(), 3U);
  ASSERT_EQ(f.data.size(), 1U);
  EXPECT_EQ(f.data[0].begin, function("f").address() + 8);
  EXPECT_EQ(f.data[0].size(), 8U);
}

}  // namespace
}  // namespace binsmith::test
