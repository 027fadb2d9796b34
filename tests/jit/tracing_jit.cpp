#include "jit/tracing_jit.h"

#include <cstdlib>
#include <sstream>

namespace binsmith::test {
namespace {

namespace fs = std::filesystem;

unsigned from_environment(const char* name, unsigned otherwise) {
  const char* text = std::getenv(name);
  return text == nullptr ? otherwise : static_cast<unsigned>(std::stoul(text));
}

JitTotals totals_in(const std::string& stats) {
  const size_t start = stats.rfind("total: ");
  if (start == std::string::npos) return {};
  const auto number_before = [&](const char* word) {
    return std::stoull(stats.substr(stats.rfind(' ', stats.find(word, start) - 1)));
  };
  return {number_before(" traces"), number_before(" entries"), number_before(" exits"), number_before(" flushes")};
}

std::string first_difference(const std::string& expected, const std::string& actual) {
  std::istringstream wanted(expected);
  std::istringstream got(actual);
  while (wanted || got) {
    std::string a;
    std::string b;
    std::getline(wanted, a);
    std::getline(got, b);
    if (a != b) return fmt::format("expected: {}\n  actual: {}\n", a, b);
  }
  return "";
}

}  // namespace

JitTotals& JitTotals::operator+=(const JitTotals& other) {
  traces += other.traces;
  entries += other.entries;
  exits += other.exits;
  flushes += other.flushes;
  return *this;
}

std::string TracingJit::sanitizer_flags() {
#ifdef BINSMITH_SANITIZED
  return "-fsanitize=address,undefined";
#else
  return "";
#endif
}

std::string TracingJit::build_folder() { return fs::read_symlink("/proc/self/exe").parent_path(); }

std::string TracingJit::static_library() {
  return fmt::format("'{}/libbinsmith-jit.a' -lstdc++ -lm {}", build_folder(), sanitizer_flags());
}

void TracingJit::build(const std::string& source, const std::string& compiler) const {
  sh(fmt::format(R"({} -I"$project/include" -c {} -o program.o; gcc program.o {} -o program {})", compiler, source,
                 static_library(), compiler.find("-fno-pic") != std::string::npos ? "-no-pie" : ""));
}

JitRun TracingJit::run_with(const std::string& settings, const std::string& command) const {
  JitRun result = {run(fmt::format("BINSMITH_JIT=stats,{} timeout --foreground -s KILL 60 {}", settings, command))};
  result.totals = totals_in(result.err);
  return result;
}

testing::AssertionResult TracingJit::prints(const std::string& expected, const std::string& settings,
                                            const std::string& command, JitTotals& totals) const {
  const JitRun result = run_with(settings, command);
  totals += result.totals;
  if (result.status == 0 && result.out == expected) return testing::AssertionSuccess();
  return testing::AssertionFailure() << fmt::format(
             "status {} from BINSMITH_JIT={} {}\n{}{}", result.status, settings, command,
             first_difference(expected, result.out),
             result.err.substr(0, std::min<size_t>(result.err.find("kind "), 3000)));
}

std::vector<unsigned> TracingJit::seeds(size_t group, unsigned count) {
  const unsigned first = from_environment("JIT_SEED", 0) * 100'000 + static_cast<unsigned>(group) * 1000;
  std::vector<unsigned> all(size_t{count} * from_environment("JIT_ROUNDS", 1));
  for (unsigned index = 0; index < all.size(); ++index) all[index] = first + index;
  return all;
}

std::string TracingJit::keep(const std::string& name, unsigned seed) const {
  const std::string path = fmt::format("{}/failed/{}-{}", build_folder(), seed, name);
  sh(fmt::format("install -D {} '{}'", name, path));
  return "\nThe program is kept as " + path;
}

}  // namespace binsmith::test
