// Lua with the hooks must print what Lua without them does. `make lua` builds both.
#include <array>

#include "jit/random_programs.h"
#include "jit/tracing_jit.h"

namespace binsmith::test {
namespace {

class JitLua : public TracingJit {
 protected:
  void SetUp() override {
    if (sanitizer_flags().empty()) {
      sh(fmt::format("needs '{0}/lua/traced'; ln -s '{0}/lua/plain' '{0}/lua/traced' .", build_folder()));
    } else {
      // The release build's objects, with this build's library.
      sh(fmt::format("lua='{}/../lua'; ln -s \"$lua/plain\" .; gcc -o traced \"$lua\"/traced.src/*.o {}",
                     build_folder(), static_library()));
    }
  }

  void expect_same_output(const std::string& script) const {
    write("script.lua", script);
    const std::string expected = sh("./plain script.lua");
    for (const char* settings : {"threshold=1", "threshold=40"}) {
      JitTotals totals;
      EXPECT_TRUE(prints(expected, settings, "./traced script.lua", totals));
      EXPECT_GT(totals.entries, 0) << settings;
    }
  }
};

struct Stress {
  const char* settings;
  unsigned programs;
};

constexpr auto stresses = std::to_array<Stress>({
    {"threshold=1", 10},
    {"threshold=3", 8},
    {"threshold=17", 12},
    {"threshold=2,verify", 3},
    {"threshold=1,fail-guards=40", 4},
    {"threshold=9,fail-guards=300,verify", 2},
    {"threshold=1,cache-kb=64", 3},
});

class JitRandomLua : public JitLua, public testing::WithParamInterface<size_t> {};

TEST_P(JitRandomLua, PrintsWhatPlainLuaDoes) {
  const auto [settings, programs] = stresses.at(GetParam());
  JitTotals totals;
  for (const unsigned seed : seeds(GetParam(), programs)) {
    write("script.lua", random_lua(seed));
    const std::string expected = sh("./plain script.lua");
    EXPECT_THAT(expected, Not(HasSubstr("\nfalse "))) << "a section ended early" << keep("script.lua", seed);
    EXPECT_TRUE(prints(expected, settings, "./traced script.lua", totals)) << keep("script.lua", seed);
  }
  EXPECT_GT(totals.traces, 10 * programs);
  EXPECT_GT(totals.entries, 100 * programs);
  EXPECT_GT(totals.exits, 10 * programs);
  EXPECT_EQ(totals.flushes > 0, std::string_view(settings).ends_with("cache-kb=64"));
}

INSTANTIATE_TEST_SUITE_P(Jit, JitRandomLua, testing::Range<size_t>(0, stresses.size()));

TEST_F(JitLua, EveryGuardOfALoopCanFail) {
  write("script.lua", R"(
    local t, n, x = {1, 2, 3, 4}, 0, 0.5
    local function add(k) n = n + k return n end
    for i = 1, 20000 do t[i % 4 + 1] = add(t[i * 3 % 4 + 1]) % 1001; x = x * 0.5 + i end
    print(n, x, table.unpack(t)))");
  const std::string expected = sh("./plain script.lua");
  JitTotals unforced;
  JitTotals forced;
  EXPECT_TRUE(prints(expected, "threshold=50", "./traced script.lua", unforced));
  EXPECT_TRUE(prints(expected, "threshold=50,fail-guards=400", "./traced script.lua", forced));
  EXPECT_GT(forced.exits, unforced.exits + 400);
}

TEST_F(JitLua, CountHooksFireAtTheSameInstructions) {
  expect_same_output(R"(
    local n, seen = 0, 0
    local function spin() for i = 1, 3000 do n = n + i % 7 end end
    spin()
    for _, count in ipairs{1, 7, 1000} do
      debug.sethook(function() seen = seen * 31 + n end, "", count)
      spin()
      debug.sethook()
      spin()
      print(n, seen)
    end
    debug.sethook(function() error("stopped") end, "", 50000)
    print(pcall(function() while true do n = n + 1 end end))
    debug.sethook()
    print(n))");
}

TEST_F(JitLua, HooksSetInsideATraceSeeEveryLineCallAndLocal) {
  expect_same_output(R"(
    local seen = 0
    local function hook(event, line)
      local _, value = debug.getlocal(2, 1)
      seen = seen * 31 + (line or #event) + (math.type(value) and value or 0)
    end
    local function twice(k)
      return k * 2
    end
    local function run(n)
      for i = 1, 3000 do
        n = n + twice(i)
        if i % 500 == 300 then debug.sethook(hook, i < 1500 and "l" or "crl") end
        if i % 500 == 400 then debug.sethook() end
        if i % 700 == 0 then debug.setlocal(1, 1, i) end
      end
      return n
    end
    print(run(0), seen))");
}

TEST_F(JitLua, CodeThatIsCollectedLeavesNoTraceBehind) {
  expect_same_output(R"(
    for round = 1, 60 do
      print(load("local n = 0 for i = 1, 100 do n = n " .. (round % 2 == 0 and "+" or "~") .. " i * " .. round ..
                 " end return n")())
      collectgarbage()
    end)");
}

TEST_F(JitLua, RecursionOverflowsAtTheSameDepth) {
  expect_same_output(R"(
    local depth = 0
    local function lua() depth = depth + 1 return 1 + lua() end
    print(pcall(lua), depth)
    local t = setmetatable({}, {__index = function(t, k) depth = k for i = 1, 3 do k = k + i end return t[k] end})
    print(pcall(function() return t[1] end), depth))");
}

TEST_F(JitLua, ControlCStopsATracedLoop) {
  for (const std::string loop : {"while true do end", "local n = 0 while true do n = n + 1 end",
                                 "for i = 1, math.maxinteger do local x = i * 0.5 end", "::top:: goto top",
                                 "local function f(n) return f(n + 1) end f(0)"}) {
    write("script.lua", "io.popen('sleep 0.2; kill -INT $PPID')\n" + loop);
    const JitRun result = run_with("threshold=10", "./traced script.lua");
    EXPECT_EQ(result.status, 1) << loop;
    EXPECT_THAT(result.err, HasSubstr("interrupted!")) << loop;
    EXPECT_GT(result.totals.entries, 0) << loop;
  }
}

}  // namespace
}  // namespace binsmith::test
