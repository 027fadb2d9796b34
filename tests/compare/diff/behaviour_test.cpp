// The verdict against the truth. Random programs are built twice, with random incidental changes and at most one edit,
// and both sides are run. They print their build's records to standard error, so all else that they print is behaviour.
//
// VERDICT_SEED=7 gives other programs, and VERDICT_ROUNDS=500 more of them.
#include <fmt/core.h>

#include <array>
#include <random>

#include "base/text.h"
#include "support/workspace.h"

namespace binsmith::test {
namespace {

// Code that defines f@, data that may lie in another file, and a value for ? before and after the edit. @ is a number.
struct Feature {
  const char* code;
  const char* data = "";
  std::array<const char*, 2> values{"", ""};
};

constexpr auto features = std::to_array<Feature>({
    {"int f@(int x) { return x * ? + @; }", "", {"1009", "1013"}},
    {"extern int count@; int f@(int x) { return count@ += x; }", "int count@ = ?;", {"@ + 1", "@ + 2"}},
    {"extern const short primes@[]; int f@(int x) { return primes@[x + 2]; }",
     "const short primes@[5 + @] = {2, 3, 5, ?};",
     {"7", "9"}},
    {"int up@(int), down@(int); int f@(int x) { return ?@(x) + 1; }",
     "int up@(int x) { return x + @ + 1; } int down@(int x) { return x - @ - 1; }",
     {"up", "down"}},
    {R"(int f@(int x) { return strcmp("2030-06-01T00:00:00Z", "?" + x - 1) < 0; })",
     "",
     {"2091-01-01T00:00:00Z", "2021-01-01T00:00:00Z"}},
    {R"(extern const char day@[]; int f@(int x) { return day@[8 + x]; })",
     R"(const char day@[] = "?";)",
     {"Mar  1 2031", "Mar  1 2021"}},
    {R"(int f@(int x) { return puts("#include <?>"); })", "", {"sys/time.h", "time.h"}},
    {R"(int f@(int x) { return puts("?/main.c"); })", "", {"templates/old", "templates/new"}},
    {R"(int f@(int x) { return puts("Opens at ?"); })", "", {"08:15:30", "09:15:30"}},
    {R"(extern char name@[]; extern int flag@; int f@(int x) { strcpy(name@, "guest" + x - 1); return flag@; })",
     "char name@[?]; int flag@;",
     {"6", "4"}},
    {"typedef int four@ __attribute__((vector_size(16))); extern four@ sums@; extern int odd@;\n"
     "int f@(int x) { *(volatile four@*)&sums@ = (four@){x, x, x, x}; return odd@; }",
     "int odd@ = 1; int sums@[4] __attribute__((aligned(?))) = {1};",
     {"16", "4"}},
    {"extern const int rates@[], fees@[]; int f@(int x) { volatile long year = x + 40; return ?@[year - 40]; }",
     "const int rates@[8] = {5, 6, @}, fees@[8] = {50, 60, @};",
     {"rates", "fees"}},
    // These three may depend on the link order alone.
    {"int f@(int x) { return started; }",
     "__attribute__((constructor)) static void start@(void) { started = started * 3 + ?; }",
     {"@ + 1", "@ + 2"}},
    {"int f@(int x) { int sum = 0; for (const int *volatile rule = rules; *rule; ++rule) sum = sum * 3 + *rule; return "
     "sum; }",
     R"(__attribute__((section(".data.rules"), used)) int rule@ = ?;)",
     {"@ + 1", "@ + 2"}},
    {"int chosen(void); int f@(int x) { return chosen(); }"},
    // Records of the build.
    {R"(int f@(int x) { dprintf(2, "%s %s\n", __DATE__, __TIME__); return x; })"},
    {R"(int f@(int x) { dprintf(2, "built " __DATE__ " " __TIME__ "\n"); dprintf(2, "%s\n", STAMP); return x; })"},
    {R"(int f@(int x) { if (x > @ + 5) __assert_fail("x", __FILE__, __LINE__, __func__); return x; })"},
    {R"(int f@(int x) { dprintf(2, "%s:%d: here\n", __FILE__, __LINE__); return x; })"},
});

constexpr const char* declarations = R"(
  int puts(const char*), printf(const char*, ...), dprintf(int, const char*, ...), strcmp(const char*, const char*);
  char *strcpy(char*, const char*);
  _Noreturn void __assert_fail(const char*, const char*, unsigned, const char*);
  extern int started, rules[];
)";

uint64_t setting(const char* name, uint64_t otherwise) {
  const char* value = getenv(name);
  return value != nullptr ? parse_number(value).value() : otherwise;
}

class Behaviour : public Workspace {
 protected:
  static constexpr size_t module_count = 3;
  static constexpr size_t feature_count = 6;

  bool chance(unsigned percent) { return random_() % 100 < percent; }

  const char* one_of(std::initializer_list<const char*> choices) { return choices.begin()[random_() % choices.size()]; }

  // Writes a/*.c and b/*.c. Returns whether they differ.
  bool write_sources(bool may_edit) {
    std::array<std::array<std::string, module_count>, 2> modules;
    std::string calls;
    const size_t edited = may_edit ? random_() % feature_count : feature_count;
    for (size_t number = 0; number < feature_count; ++number) {
      const Feature& feature = features.at(random_() % features.size());
      const size_t code_module = random_() % module_count;
      const size_t data_module = (code_module + 1 + random_() % (module_count - 1)) % module_count;
      for (const size_t side : {0U, 1U}) {
        const auto filled = [&](const char* text) {
          const char* value = feature.values.at(number == edited ? side : 0);
          return replace_all(replace_all(text, "?", value), "@", std::to_string(number)) + '\n';
        };
        modules.at(side).at(code_module) += filled(feature.code);
        modules.at(side).at(data_module) += filled(feature.data);
      }
      calls += fmt::format("int f{0}(int); printf(\"%d\\n\", f{0}(count));\n", number);
    }
    const bool has_rivals = chance(20);
    sh("rm -rf a b; mkdir a b");
    for (const size_t side : {0U, 1U}) {
      const std::string folder = side == 0 ? "a" : "b";
      for (size_t at = 0; at < module_count; ++at) {
        const std::string rival = fmt::format("__attribute__((weak)) int chosen(void) {{ return {}; }}\n", at);
        write(fmt::format("{}/m{}.c", folder, at),
              declarations + modules.at(side).at(at) + (at == 0 || has_rivals ? rival : ""));
      }
      write(folder + "/main.c",
            fmt::format("{}int started; int main(int count, char **words) {{\n{}}}\n", declarations, calls));
    }
    return modules[0] != modules[1];
  }

  // Builds a/app and b/app. Returns the script.
  std::string build() {
    std::array<std::string, module_count> order{"m0", "m1", "m2"};
    if (chance(60)) std::ranges::shuffle(order, random_);
    const uint64_t later = chance(50) ? 1 + random_() % 50'000'000 : 0;
    const char* folder = chance(50) ? one_of({"/build/two", "/build/second/try"}) : "/build/one";
    const char* compiler = one_of({"gcc", "gcc", "gcc -fuse-ld=gold", "clang -fuse-ld=lld"});
    const char* level = one_of({"-O0", "-O2", "-O2"});
    const char* layout = one_of({"", "", "-fno-pie -no-pie", "-fPIC"});
    const char* symbols = one_of({"", "-g", "-s"});
    const std::string script =
        fmt::format(R"sh(
      build() (
        cd $1; export SOURCE_DATE_EPOCH=$2; shift 2; folder=$1; shift
        {} {} {} {} -w -ffile-prefix-map=$PWD=$folder -DSTAMP=\"$(date -d @$SOURCE_DATE_EPOCH +%FT%TZ)\" \
          $PWD/main.c ../first.o $(printf "$PWD/%s.c " "$@") ../last.o -o app
      )
      build a 1700000000 /build/one m0 m1 m2; build b {} {} {} {} {})sh",
                    compiler, level, layout, symbols, 1700000000 + later, folder, order[0], order[1], order[2]);
    sh(script);
    return script;
  }

  std::string behaviour_of(const std::string& program) const {
    const Outcome outcome = run(program);
    return fmt::format("{}status {}", outcome.out, outcome.status);
  }

  std::mt19937 random_{static_cast<uint32_t>(setting("VERDICT_SEED", 1))};
};

TEST_F(Behaviour, EquivalentProgramsRunAlikeAndMostThatRunAlikeAreEquivalent) {
  sh(R"sh(echo '__attribute__((section(".data.rules"))) int rules[1] = {-1};' | gcc -xc -c - -o first.o
          echo '__attribute__((section(".data.rules"))) int no_more_rules = 0;' | gcc -xc -c - -o last.o)sh");
  size_t harmful = 0;
  size_t harmless = 0;
  std::vector<std::string> refused;
  for (uint64_t round = 0; round < setting("VERDICT_ROUNDS", 40); ++round) {
    const bool is_edited = write_sources(chance(50));
    const std::string script = build();
    const Report report = diff("a/app b/app");
    if (behaviour_of("a/app") != behaviour_of("b/app")) {
      ++harmful;
      EXPECT_EQ(report.verdict(), "different") << "round " << round << script << '\n' << sh("tail -n +6 [ab]/*.c");
    } else if (!is_edited && report.verdict() != "identical") {
      ++harmless;
      if (report.verdict() == "different") refused.push_back(fmt::format("round {}\n{}", round, report.lines()));
    }
  }
  const std::string figures = fmt::format("{} pairs behaved differently; {} of {} harmless ones were called different",
                                          harmful, refused.size(), harmless);
  std::cout << figures << '\n';
  EXPECT_GE(std::min(harmful, harmless), 8U) << figures;
  EXPECT_LE(refused.size() * 4, harmless) << some_of(refused, refused.size());
}

}  // namespace
}  // namespace binsmith::test
