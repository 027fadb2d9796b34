// Hand-written code, and what only a disassembly shows: no run here fails on a lost landing mark or a racy counter.
#include "tune/rewrite/rewriting.h"

namespace binsmith::test {
namespace {

using testing::ContainsRegex;

class RewriteAssembly : public Rewriting {
 protected:
  // `program` fails unless `check` holds for each x below 100. It may call the f and g of `code`.
  void build(const Machine& machine, const std::string& code, const std::string& check) const {
    write_assembly(code);
    write("main.c",
          "long f(long), g(long);\nint main(void) { for (long x = 0; x < 100; ++x) if (!(" + check + ")) return 1; }");
    sh(fmt::format(R"({0}-gcc -O1 main.c code.S -o program && {1}./program
                      binsmith instrument program -o cheap --json report && {1}./cheap
                      binsmith instrument program -o exact --exact && {1}./exact)",
                   machine.name, machine.runner));
  }

  void expect_calls(const std::string& function, const std::string& count) const {
    for (const char* files : {"program cheap.profile", "program exact.profile"})
      EXPECT_EQ(calls(files, function), count) << files;
  }

  std::string skipped() const { return sh(R"(jq -j '.skipped[] | .name, " ", .reason, ";"' report)"); }

  // The mnemonics of f, with a space after each.
  std::string mnemonics(const Machine& machine, const std::string& file, const std::string& section) const {
    return sh(fmt::format(R"({}-objdump --disassemble=f -j {} --no-show-raw-insn {} |
                             awk '/^ +[0-9a-f]+:/ {{ printf "%s ", $2 }}')",
                          machine.name, section, file));
  }
};

TEST_F(RewriteAssembly, Endbr64StaysFirstAndExactCountersAreLocked) {
  build(x86_64, "BEGIN(f); endbr64; test $1, %dil; jz 1f; inc %rdi; 1: mov %rdi, %rax; ret; END(f)",
        "f(x) == x + (x & 1)");
  EXPECT_THAT(mnemonics(x86_64, "cheap", ".text"), ContainsRegex("^endbr64 jmp "));
  EXPECT_THAT(mnemonics(x86_64, "cheap", ".binsmith.text"), ContainsRegex("^endbr64 incq "));
  const std::string exact = mnemonics(x86_64, "exact", ".binsmith.text");
  EXPECT_THAT(exact, ContainsRegex("^endbr64 lock "));
  EXPECT_THAT(exact, Not(HasSubstr("incq")));
}

TEST_F(RewriteAssembly, BtiStaysFirstAndExactCountersAreExclusive) {
  build(aarch64, "BEGIN(f); bti c; tbz x0, #0, 1f; add x0, x0, #1; 1: ret; END(f)", "f(x) == x + (x & 1)");
  EXPECT_THAT(mnemonics(aarch64, "cheap", ".text"), ContainsRegex("^bti b "));
  EXPECT_THAT(mnemonics(aarch64, "cheap", ".binsmith.text"), ContainsRegex("^bti stp adrp ldr add str "));
  const std::string exact = mnemonics(aarch64, "exact", ".binsmith.text");
  EXPECT_THAT(exact, ContainsRegex("^bti (stp )+adrp add ldxr add stxr cbnz "));
  EXPECT_THAT(exact, Not(HasSubstr(" str ")));
}

TEST_F(RewriteAssembly, ASignedReturnAddressIsSignedOnce) {
  build(aarch64, "BEGIN(f); hint #25; add x0, x0, #1; hint #29; ret; END(f)", "f(x) == x + 1");
  EXPECT_THAT(mnemonics(aarch64, "cheap", ".text"), ContainsRegex("^bti b "));
}

TEST_F(RewriteAssembly, NoCounterLiesWithinAnExclusivePair) {
  build(aarch64, R"(
    BEGIN(f)
       str x0, [sp, #-16]!
    1: ldaxr x1, [sp]; tbz x1, #0, 2f
       eor x1, x1, #1
    2: stlxr w2, x1, [sp]; cbnz w2, 1b
       ldr x0, [sp], #16; ret
    END(f))",
        "f(x) == (x & ~1)");
  for (const char* file : {"cheap", "exact"})
    EXPECT_THAT(mnemonics(aarch64, file, ".binsmith.text"), HasSubstr("ldaxr tbz eor stlxr "));
  expect_calls("f", "100");
}

TEST_F(RewriteAssembly, FlagsPassIntoAndOutOfFunctions) {
  build(x86_64, R"(
    BEGIN(f); cmp $50, %rdi; call takes; ret; END(f)
    BEGIN(takes); mov $0, %eax; jl 1f; setg %al; ret; 1: mov $-1, %rax; ret; END(takes)
    BEGIN(g); call gives; mov $0, %eax; jne 1f; mov $7, %eax; 1: ret; END(g)
    BEGIN(gives); jmp compares; END(gives)
    BEGIN(compares); cmp $50, %rdi; jl 1f; nop; 1: ret; END(compares))",
        "f(x) == (x < 50 ? -1 : x > 50) && g(x) == (x == 50 ? 7 : 0)");
  expect_calls("takes", "100");
  expect_calls("compares", "100");
}

TEST_F(RewriteAssembly, FlagsPassThroughAFunctionThatIgnoresThem) {
  build(x86_64, R"(
    BEGIN(f); cmp $50, %rdi; call outer; sete %al; movzbl %al, %eax; ret; END(f)
    BEGIN(outer); call inner; ret; END(outer)
    BEGIN(inner); mov $0, %eax; ret; END(inner))",
        "f(x) == (x == 50)");
  expect_calls("inner", "100");
}

TEST_F(RewriteAssembly, FlagsPassThroughPointers) {
  build(x86_64, R"(
    BEGIN(f); lea takes(%rip), %rax; cmp $50, %rdi; call *%rax; ret; END(f)
    BEGIN(takes); sete %al; movzbl %al, %eax; ret; END(takes)
    BEGIN(g); lea gives(%rip), %rax; call *%rax; sete %al; movzbl %al, %eax; ret; END(g)
    BEGIN(gives); cmp $50, %rdi; jl 1f; nop; 1: ret; END(gives))",
        "f(x) == (x == 50) && g(x) == (x == 50)");
}

TEST_F(RewriteAssembly, TheRedZoneIsKept) {
  build(x86_64, R"(
    BEGIN(f)
       mov %rdi, -8(%rsp); mov %rdi, -128(%rsp); xor %eax, %eax; cmp $50, %rdi; jl 1f
       setg %al
    1: lea 2f(%rip), %rcx; jmp *%rcx
    2: add -8(%rsp), %rax; add -128(%rsp), %rax; ret
    END(f)
    BEGIN(g); lea f(%rip), %rax; mov %rax, -16(%rsp); call *-16(%rsp); ret; END(g))",
        "f(x) == 2 * x + (x > 50) && g(x) == f(x)");
  expect_calls("f", "300");
}

TEST_F(RewriteAssembly, WhatFindsItsOwnAddressIsLeftAlone) {
  build(x86_64, R"(
    BEGIN(f); call 1f; 1: pop %rax; mov one - 1b(%rax), %rax; ret; END(f)
    BEGIN(g); call thunk; 1: mov one - 1b(%rax), %rax; ret; END(g)
    BEGIN(thunk); mov (%rsp), %rax; ret; END(thunk)
    one: .quad 1)",
        "f(x) == 1 && g(x) == 1");
  EXPECT_EQ(skipped(), "f own-address;g own-address;");
  build(aarch64, R"(
    BEGIN(f); mov x1, x30; bl 1f; 1: ldr w0, [x30, #8]; ret x1; .word 1; END(f)
    BEGIN(g); mov x1, x30; bl thunk; ldr w0, [x0, #8]; ret x1; .word 1; END(g)
    BEGIN(thunk); mov x0, x30; ret; END(thunk))",
        "f(x) == 1 && g(x) == 1");
  EXPECT_EQ(skipped(), "f own-address;g own-address;");
}

TEST_F(RewriteAssembly, AnInstructionSpelledAsDataIsCode) {
  build(aarch64, R"(
    BEGIN(f)
       mov x16, x0; ldr x17, 2f; tbz x0, #0, 1f
       .word 0x91000610  // add x16, x16, #1
    1: .word 0x8b110200  // add x0, x16, x17
       ret
    2: .quad 1000
    END(f))",
        "f(x) == x + (x & 1) + 1000");
  expect_calls("f", "100");
}

}  // namespace
}  // namespace binsmith::test
