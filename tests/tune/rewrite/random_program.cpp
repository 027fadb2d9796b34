#include "tune/rewrite/random_program.h"

#include <fmt/core.h>

#include <random>

namespace binsmith::test {
namespace {

constexpr unsigned function_count = 10;

constexpr std::string_view common_start = R"c(
#include <setjmp.h>
#include <stdio.h>
typedef unsigned Function(unsigned);
static unsigned hash, fuel, may_escape;
static inline unsigned step(unsigned by) { return (hash = (hash ^ by) * 2654435761u + 1) >> 13; }
__attribute__((noinline, cold)) static void rare(unsigned by) { step(by); }
extern Function* functions[];
)c";

constexpr std::string_view c_start = R"c(
static jmp_buf* handler;
#define ESCAPE(x) longjmp(*handler, 1)
#define GUARD
#define CATCHING(call) { jmp_buf here, *outer = handler; handler = &here; if (!setjmp(here)) call; else step(1); handler = outer; }
)c";

// Each frame catches one of the two types, so the other passes through it.
constexpr std::string_view cpp_start = R"c(
struct Guard { ~Guard() { step(2); } };
#define ESCAPE(x) if (x & 1) throw x; else throw 0.5
#define GUARD Guard guard;
#define CATCHING(call) try { call; } catch (unsigned caught) { step(caught); } catch (...) { if (fuel & 1) throw; }
)c";

constexpr std::string_view end = R"c(
static void attempt(unsigned round) { CATCHING(step(functions[round % COUNT](round))) }
int main(int argc, char** argv) {
  may_escape = argc > 1;
  for (unsigned round = 0; round < 60; ++round) {
    fuel = 100;
#ifdef __cplusplus
    try { attempt(round); } catch (double) {}
#else
    attempt(round);
#endif
    printf("%x\n", hash);
  }
}
)c";

// Every draw is a statement of its own, since the order in which arguments are evaluated depends on the compiler.
class Generator {
 public:
  explicit Generator(unsigned seed) : random_(seed) {}

  std::string function(unsigned index) {
    std::string text = fmt::format("__attribute__((noinline)) static unsigned f{}(unsigned x) {{\n", index);
    text += "if (fuel == 0) return x;\n--fuel;\n";
    text += below(3) == 0 ? "GUARD\n" : "";
    for (int count = 0; count < 3; ++count) text += statement(2);
    text += below(3) == 0 ? interpreter() : "";
    return text + fmt::format("return {};\n}}\n", below(2) == 0 ? call() : "x");
  }

 private:
  unsigned below(unsigned limit) { return static_cast<unsigned>(random_() % limit); }

  std::string call() {
    return below(2) == 0 ? "functions[step(x) % COUNT](x)" : fmt::format("f{}(x + 1)", below(function_count));
  }

  std::string simple_statement() {
    switch (below(8)) {
      case 0: return fmt::format("x += {};\n", call());
      case 1: return fmt::format("catching_{}(x);\n", below(2));
      case 2: return "if (step(x) % 16 == 0 && may_escape) { ESCAPE(x); }\n";
      case 3: return "if (step(x) % 32 == 0) rare(x);\n";
      case 4: return "if (step(x) % 8 == 0) return x;\n";
      case 5: return "x++;\n";  // A case too short for a jump.
      default: return fmt::format("x ^= step({});\n", below(1000));
    }
  }

  std::string statement(int depth) {
    if (depth == 0) return simple_statement();
    const std::string inner = statement(depth - 1);
    switch (below(5)) {
      case 0: return fmt::format("if (step(x) & 1) {{ {} }} else {{ {} }}\n", inner, statement(depth - 1));
      case 1: return fmt::format("for (unsigned n = step(x) % 4; n > 0; --n) {{ {} }}\n", inner);
      case 2: return switch_with(inner);
      // One comparison feeds two branches.
      case 3: return fmt::format("if (x % 8 < (hash & 7)) {{ {} }} else if (x % 8 > (hash & 7)) rare(x);\n", inner);
      default: return inner + simple_statement();
    }
  }

  std::string switch_with(const std::string& first) {
    const unsigned cases = 5 + below(6);
    const bool has_default = below(2) == 0;
    std::string text = fmt::format("switch (step(x) % {}) {{\ncase 0: {}", cases + (has_default ? 2 : 0), first);
    for (unsigned number = 1; number < cases; ++number) {
      text += below(4) != 0 ? "break;\n" : "";
      text += fmt::format("case {}: {}", number, simple_statement());
    }
    return text + (has_default ? "}\n" : "break;\ndefault: __builtin_unreachable();\n}\n");
  }

  // Computed goto, through a table of addresses or of differences between labels.
  std::string interpreter() {
    const bool is_relative = below(2) == 0;
    const std::string next = fmt::format("goto *({}table[step(x) % 5]);\n", is_relative ? "(char*)&&op0 + " : "");
    std::string text = is_relative ? "static const int table[] = {" : "static void* const table[] = {";
    for (int label = 0; label < 5; ++label)
      text +=
          is_relative ? fmt::format("(int)((char*)&&op{} - (char*)&&op0), ", label) : fmt::format("&&op{}, ", label);
    text += "};\n" + next;
    for (int label = 0; label < 4; ++label) {
      text += fmt::format("op{}: {}", label, simple_statement());
      text += below(3) != 0 ? next : "";
    }
    return text + "op4:\n";
  }

  std::mt19937 random_;
};

}  // namespace

std::string random_program(unsigned seed, bool is_cpp) {
  std::string text = fmt::format("#define COUNT {}{}{}", function_count, common_start, is_cpp ? cpp_start : c_start);
  std::string table;
  for (unsigned index = 0; index < function_count; ++index) {
    text += fmt::format("static Function f{};\n", index);
    table += fmt::format("f{}, ", index);
  }
  text += "Function* functions[] = {" + table + "};\n";
  text += "static void catching_0(unsigned x) { CATCHING(step(f0(x))) }\n";
  text += "static void catching_1(unsigned x) { GUARD CATCHING(step(functions[x % COUNT](x))) }\n";
  Generator generator(seed);
  for (unsigned index = 0; index < function_count; ++index) text += generator.function(index);
  return text.append(end);
}

}  // namespace binsmith::test
