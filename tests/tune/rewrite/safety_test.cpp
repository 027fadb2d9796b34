// Programs that a careless rewriter would break without a sign: with data among their code, or that know where it is.
#include "base/text.h"
#include "tune/rewrite/rewriting.h"

namespace binsmith::test {
namespace {

class SafeRewriting : public Rewriting {
 protected:
  // `old` must print the same after each kind of rewriting. Returns the functions that were left alone.
  std::string expect_same_output(const Machine& machine = x86_64) const {
    const std::string expected = sh(machine.runner + "./old");
    EXPECT_NE(expected, "");
    for (const char* command : {"optimize --all", "instrument --exact", "instrument"}) {
      sh(fmt::format("rm -f new.profile; binsmith {} old -o new --json report", command));
      EXPECT_EQ(sh(machine.runner + "./new"), expected) << command;
    }
    return sh(R"(jq -j '.skipped[] | .name // "?", " ", .reason, ";"' report)");
  }

  // It prints what f returns for 0 to 3.
  void build_caller(const std::string& flags, const Machine& machine = x86_64) const {
    write("main.c", R"c(#include <stdio.h>
      long f(long);
      int main(void) { for (int i = 0; i < 4; ++i) printf("%lx ", f(i)); })c");
    sh(fmt::format("{}-gcc -O2 {} main.c code.S -o old", machine.name, flags));
  }
};

// Each word is a few instructions and a return.
constexpr const char* constants =
    ".quad 0xc390c0ff01c883c9, 0xc3c0ff02c883c990, 0xc390c0ff03c883c9, 0xc3909004c883c990";

class TablesInCode : public SafeRewriting, public testing::WithParamInterface<const char*> {};

TEST_P(TablesInCode, KeepTheirBytes) {
  write_assembly(replace_all(GetParam(), "CONSTANTS", constants));
  for (const char* flags : {"", "-no-pie -s"}) {
    build_caller(flags);
    expect_same_output();
  }
}

INSTANTIATE_TEST_SUITE_P(
    Rewrite, TablesInCode,
    testing::Values(
        "BEGIN(f); lea 1f(%rip), %rax; mov (%rax,%rdi,8), %rax; ret; END(f); .balign 64; 1: CONSTANTS",
        // Only data points to it, and it has a name.
        "BEGIN(f); mov 1f(%rip), %rax; mov (%rax,%rdi,8), %rax; ret; END(f)\n"
        ".globl table; table: CONSTANTS; .size table, 32; .data; 1: .quad table",
        // Within the range of a function that has a computed jump.
        "BEGIN(f); mov 2f(%rip), %rax; mov (%rax,%rdi,8), %rax; ret; END(f)\n"
        "BEGIN(g); jmp *%rdi; .balign 16; 1: CONSTANTS; END(g); .data; 2: .quad 1b",
        // It looks like the padding after a function too short for a jump, and is read from before its base.
        "BEGIN(f); mov 2f(%rip), %rax; mov -32(%rax,%rdi,8), %rax; ret; END(f)\n"
        "BEGIN(g); ret; END(g); .quad 0xcccccccccccccccc, 1, 2, 3; 1: .quad 4; .data; 2: .quad 1b, g",
        // Its symbol calls it a function.
        "BEGIN(f); lea g(%rip), %rax; add $8, %rax; vmovq -8(%rax,%rdi,8), %xmm0; vmovq %xmm0, %rax; ret; END(f)\n"
        "BEGIN(g); CONSTANTS; END(g)"));

TEST_F(SafeRewriting, ATableInCodeKeepsItsBytesOnAArch64) {
  write_assembly(R"(BEGIN(f); adr x1, 1f; ldr w0, [x1, x0, lsl 2]; ret; END(f)
                    1: .word 0x91000400, 0x91000800, 0x91000c00, 0xd65f03c0)");
  build_caller("-s", aarch64);
  EXPECT_EQ(expect_same_output(aarch64), "? not-proved;");
}

TEST_F(SafeRewriting, WithoutUnwindEntriesOnlyWhatIsCalledIsProved) {
  sh("gcc -O2 -s -fno-asynchronous-unwind-tables sample.c -o old");
  EXPECT_EQ(expect_same_output(), "? not-proved;? not-proved;");
  EXPECT_EQ(sh("binsmith profile show old new.profile --json - | jq '[.functions[].calls] | max'"), "100\n");
}

TEST_F(SafeRewriting, CodeThatIsReadStays) {
  write("read.c", R"c(#include <stdio.h>
    #include <string.h>
    #define KEEP __attribute__((noinline, noclone))
    extern const unsigned char __start_sealed[], __stop_sealed[];
    __attribute__((section("sealed"))) KEEP int inside(int x) { return x * 31 + 7; }
    KEEP int passed(int x) { return x * 33 + 5; }
    KEEP int copied(int x) { return x * 35 + 3; }
    KEEP int first(int x) { return x * 37 + 2; }
    KEEP int second(int x) { return x * 39 + 1; }
    KEEP int called(int x) { return x * 41 + 9; }
    KEEP unsigned hash(const unsigned char* at, const unsigned char* end) {
      unsigned sum = 0;
      while (at < end) sum = sum * 33 + *at++;
      return sum;
    }
    KEEP int apply(int (*action)(int)) { return action(1); }
    const unsigned char* volatile bounds[] = {__start_sealed, __stop_sealed};
    volatile size_t size = 8;
    int main(void) {
      unsigned long word;
      memcpy(&word, copied, size);
      printf("%lx %x %x", word, hash(bounds[0], bounds[1]), hash((void*)passed, (unsigned char*)passed + 6));
      printf(" %x %d", hash((void*)first, (void*)called), apply(called));
    })c");
  for (const auto& [machine, flags] : {std::pair(x86_64, "-O0"), {x86_64, "-O2 -no-pie -fno-pic"}, {aarch64, "-O2"}}) {
    sh(fmt::format("{}-gcc -w -fno-toplevel-reorder {} read.c -o old", machine.name, flags));
    EXPECT_EQ(expect_same_output(machine),
              "passed read-as-data;copied read-as-data;first read-as-data;second read-as-data;inside bounded-section;")
        << flags;
  }
}

TEST_F(SafeRewriting, AFunctionThatAMockOverwritesStays) {
  write("mock.c", R"c(#include <stdio.h>
    #include <sys/mman.h>
    int fetch(void) { return 1; }
    char* address_of(int (*function)(void)) { return (char*)function; }
    int main(void) {
      char* code = address_of(fetch);
      mprotect((void*)((long)code & -4096), 8192, PROT_READ | PROT_WRITE | PROT_EXEC);
      *(long*)code = 0xc300000002b8;  // mov $2, %eax; ret
      printf("%d", fetch());
    })c");
  sh("gcc mock.c -o old");
  EXPECT_EQ(expect_same_output(), "fetch read-as-data;");
}

TEST_F(SafeRewriting, CodeThatChecksOrCountsItsReturnAddressesStays) {
  for (const char* compiler : {"clang -mspeculative-load-hardening",
                               "clang -mspeculative-load-hardening -fno-pic -no-pie -mno-red-zone", "gcc -pg"}) {
    sh(fmt::format("{} -O2 -w sample.c -o old", compiler));
    EXPECT_THAT(expect_same_output(), HasSubstr("main own-address;")) << compiler;
  }
}

TEST_F(SafeRewriting, ACallWithArgumentsAfterItStays) {
  write_assembly(R"(
    BEGIN(f); call reads; .byte 0xb1, 0x07; add %rdi, %rax; call skips; inc %rax; ret; END(f)
    BEGIN(g); call skips; inc %rax; ret; END(g)
    BEGIN(reads); pop %rsi; movzwl (%rsi), %eax; push %rsi; ret; END(reads)
    BEGIN(skips); addq $3, (%rsp); ret; END(skips))");
  build_caller("");
  EXPECT_EQ(expect_same_output(), "f own-address;g own-address;");
}

TEST_F(SafeRewriting, FlagsPassThroughPointersInDataAndChainsOfWrappers) {
  write_assembly(R"(
    BEGIN(f)
       cmp $1, %rdi; call outer; mov %rax, %rsi
       call by_pointer; lea (%rax,%rsi,2), %rsi
       call *2f(%rip); sete %al; lea (%rax,%rsi,2), %rax; ret
    END(f)
    BEGIN(outer); call inner; ret; END(outer)
    BEGIN(inner); call takes; ret; END(inner)
    BEGIN(takes); sete %al; movzbl %al, %eax; ret; END(takes)
    BEGIN(by_pointer); cmp $2, %rdi; call *1f(%rip); ret; END(by_pointer)
    BEGIN(gives); xor %eax, %eax; cmp $3, %rdi; ret; END(gives)
    .data; 1: .quad takes; 2: .quad gives)");
  build_caller("");
  EXPECT_EQ(expect_same_output(), "");
}

TEST_F(SafeRewriting, AnInstructionThatAFaultHandlerLooksUpStays) {
  write("fault.c", R"c(#define _GNU_SOURCE
    #include <signal.h>
    #include <stdio.h>
    #include <ucontext.h>
    extern const int __start_fixups[];
    void fetch(int*);
    asm(".text; .type fetch, @function; fetch: mov (%rdi), %eax; ret; .size fetch, 3");
    static void resume(int number, siginfo_t* details, void* context) {
      greg_t* pc = &((ucontext_t*)context)->uc_mcontext.gregs[REG_RIP];
      if (*pc == (greg_t)fetch) return (void)(*pc += 2);
      if (*pc != (greg_t)__start_fixups + __start_fixups[0]) _exit(1);
      *pc = (greg_t)&__start_fixups[1] + __start_fixups[1];
    }
    __attribute__((noipa)) int peek(int* at) {
      int value = -1;
      asm volatile("1: mov (%1), %0; 2: .pushsection fixups, \"a\"; .long 1b - ., 2b - .; .popsection" : "+r"(value) : "r"(at));
      return value;
    }
    int main(void) {
      sigaction(SIGSEGV, &(struct sigaction){.sa_sigaction = resume, .sa_flags = SA_SIGINFO}, 0);
      fetch(0);
      printf("%d", peek(0));
    })c");
  sh("gcc -w -O2 fault.c -o old");
  EXPECT_EQ(expect_same_output(), "fetch inner-address;peek inner-address;");
}

TEST_F(SafeRewriting, RefusesFrameTablesByTheirNameOrShape) {
  for (const char* entry : {".quad 1b", ".long 1b - ."}) {
    write_assembly(fmt::format(R"(
      .macro caller
        BEGIN(g\@)
        .rept 5
          call f; 1: nop; .data; {}; .short 16, 0; .balign 8; .text
        .endr
        ret; END(g\@)
      .endm
      BEGIN(f); ret; END(f)
      .data; .balign 8; .globl camlMain__frametable; camlMain__frametable: .text
      .rept 8
        caller
      .endr)",
                               entry));
    build_caller("");
    expect_refusal("binsmith instrument old -o new", "it holds OCaml code");
    expect_refusal("strip old && binsmith optimize --all old -o new", "lists the return addresses of its calls");
  }
}

TEST_F(SafeRewriting, V8sBuiltInsStay) {
  write_assembly(R"(
    BEGIN(f); mov %rdi, %rax; add $1, %rax; ret; END(f)
    v8_Default_embedded_blob_code_: .type Builtins_Add, @function
    Builtins_Add: lea 1(%rdi,%rsi), %rax; ret; .size Builtins_Add, . - Builtins_Add)");
  build_caller("");
  EXPECT_EQ(expect_same_output(), "Builtins_Add run-time;");
}

TEST_F(SafeRewriting, ARealLibraryWithTablesInItsCodeGivesTheSameResults) {
  sh(R"sh(library=/usr/lib/x86_64-linux-gnu/libgcrypt.so.20; needs $library; mkdir lib; cp $library old
          binsmith instrument old -o lib/libgcrypt.so.20
          python $project/scripts/sweep/check_patches.py old lib/libgcrypt.so.20
          work() { python $project/scripts/sweep/drive_libraries.py gcrypt "$@"; }
          for avoided in none intel-shaext all; do cmp <(work $avoided) <(LD_LIBRARY_PATH=lib work $avoided); done)sh");
  EXPECT_NE(calls("old lib/libgcrypt.so.20.profile", "gcry_md_hash_buffer"), "0");
}

TEST_F(SafeRewriting, TheStaticCheckFindsAChangedTable) {
  write_assembly(
      fmt::format("BEGIN(f); lea t(%rip), %rax; mov (%rax,%rdi,8), %rax; ret; END(f); .balign 64; t: {}", constants));
  build_caller("");
  const Outcome outcome = run(R"sh(cp old new; overwrite new $((0x$(nm old | awk '$3 == "t" { print $1 }'))) '\xe9'
                                   python $project/scripts/sweep/check_patches.py old new)sh");
  EXPECT_EQ(outcome.status, 1);
  EXPECT_THAT(outcome.out, testing::ContainsRegex("loads .* which was changed\n.* nothing shows it to be code"));
}

class Patchelf : public Rewriting, public testing::WithParamInterface<const char*> {};

TEST_P(Patchelf, CanChangeTheOutput) {
  sh(fmt::format(R"sh(gcc -O2 {} sample.c -o old
    if [[ '{}' = -shared* ]]; then
      echo 'int start(void); int main(void) {{ start(); }}' | gcc -xc - -xnone ./old -o user
    else
      ln -s new user
    fi)sh",
                 GetParam(), GetParam()));
  for (const char* command : {"instrument", "optimize --all"}) {
    EXPECT_EQ(sh(fmt::format(R"sh(binsmith {} old -o new >&2
                                  patchelf --set-rpath "/$(printf '%0300d' 1)" new && patchelf --add-needed libm.so.6 new
                                  LD_LIBRARY_PATH=. ./user)sh",
                             command)),
              "7400\n")
        << command;
  }
}

INSTANTIATE_TEST_SUITE_P(Rewrite, Patchelf,
                         testing::Values("-pie", "-no-pie", "-fuse-ld=lld",
                                         "-shared -fPIC -Dmain=start -Wl,-soname,new"));

}  // namespace
}  // namespace binsmith::test
