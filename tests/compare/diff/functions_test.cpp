// ELF files by function: one cause at a time, for each way of building a program.
#include <fmt/core.h>

#include <random>

#include "base/text.h"
#include "support/in_process.h"
#include "support/workspace.h"

namespace binsmith::test {
namespace {

const std::string sources = R"sh(
cat >shop.c <<'END'
#include <stdio.h>
#define APART __attribute__((noinline))
static int sales;
APART static int halve(int x) { return x / 2 + sales; }
APART static int twice(int x) { return x * 2 - sales; }
APART int price(int x) { GROWTH return x > 99 ? 99 : x; }
APART int adjust(int x) { return ADJUSTER(x) + 1; }
APART double taxed(double x) { return x * RATE; }
APART void greet(void) { printf("%s:%d\n", GREETING, __LINE__); }
int (*rules[])(int) = {halve, twice, LAST_RULE};
APART int sell(int kind, int x) {
  ++sales;
  switch (kind) {
    case 0: return price(x) + 2;
    case 1: return adjust(x) - 3;
    case 2: return rules[x % 3](x) * 5;
    case 3: return (int)taxed(x);
    case 4: greet(); return 7;
    case 5: return x / 11;
    default: return 0;
  }
}
END
cat >till.c <<'END'
#include <stdio.h>
int sell(int kind, int x);
static int total;
__attribute__((noinline)) void show(void) { printf("sold %d\n", total); }
int main(int argc, char **argv) { total += sell(argc, argv[0][0]); show(); }
END
compile() {
  $cc -O2 -DGROWTH="${growth:-}" -DADJUSTER=${adjuster:-halve} -DRATE=${rate:-1.1} -DLAST_RULE=${rule:-twice} \
    -DGREETING="${greeting:-\"welcome\"}" "$@"
}
program() { compile ${order:-shop.c till.c} -Wl,--build-id -o $out "$@"; }
)sh";

// Each changed function, as "status name".
std::string functions_of(const Report& report) {
  std::string text;
  for (const Json& function : report.json["functions"].items)
    text += fmt::format("{} {};", function["status"].text, function["name"].text);
  return text;
}

struct Toolchain {
  const char* name;
  const char* command;
  bool is_stripped = false;

  friend std::ostream& operator<<(std::ostream& out, const Toolchain& toolchain) { return out << toolchain.name; }
};

class Functions : public Workspace, public testing::WithParamInterface<Toolchain> {
 protected:
  Report diff_programs(const std::string& settings) const {
    return diff_pair(fmt::format("cc='{}'\n{}{}; program", GetParam().command, sources, settings));
  }
  static std::string named(const std::string& name) { return GetParam().is_stripped ? "" : name; }
  static std::string only_changed(const std::string& name) {
    return fmt::format("changed {};", GetParam().is_stripped ? "null" : name);
  }
};

TEST_P(Functions, OnlyTheOneThatChangedIsListed) {
  const Report grown = diff_programs("growth=$(pick '' 'while (x > 4096 && sales++ < x) x = x / 3 + sales * x % 7;')");
  EXPECT_TRUE(is_different(grown, {"code"}, "1 of "));
  EXPECT_EQ(functions_of(grown), only_changed("price"));
  EXPECT_THAT(grown.lines("consequences"), HasSubstr("size at : +"));

  const Report called = diff_programs("adjuster=$(pick halve twice)");
  EXPECT_EQ(functions_of(called), only_changed("adjust"));
  EXPECT_THAT(called.json.spelled(), HasSubstr(named("twice\\n")));
}

TEST_P(Functions, ChangedDataNamesItsUsersAndListsNoFunction) {
  for (const auto& [setting, cause, name] :
       {std::tuple(R"(greeting=$(pick '"/etc/shop.conf"' '"/var/tmp/other/shop.conf"'))", "string", "used by greet"),
        {"rule=$(pick halve twice)", "data", "rules: the pointer at offset 16: halve → twice"}}) {
    const Report report = diff_programs(setting);
    EXPECT_TRUE(is_different(report, {cause}, named(name)));
    EXPECT_EQ(functions_of(report), "");
  }
}

TEST_P(Functions, WhatOnlyMovedIsEquivalent) {
  EXPECT_TRUE(is_equivalent(diff_programs("order=$(pick 'shop.c till.c' 'till.c shop.c')"), {"link-order"}));
  EXPECT_TRUE(is_equivalent(
      diff_programs(
          "greeting=__FILE__ order=\"$PWD/shop.c till.c -fmacro-prefix-map=$PWD=$(pick /b /build/second/try)\""),
      {"build-path"}, "/build/second/try/shop.c"));
}

INSTANTIATE_TEST_SUITE_P(Toolchains, Functions,
                         testing::Values(Toolchain{"gcc", "gcc"}, Toolchain{"stripped", "gcc -s", true},
                                         Toolchain{"fixed", "gcc -no-pie -fno-pie"},
                                         Toolchain{"relr", "gcc -fcf-protection -Wl,-z,pack-relative-relocs,-z,ibtplt"},
                                         Toolchain{"static", "gcc -static"}, Toolchain{"lld", "clang -fuse-ld=lld"},
                                         Toolchain{"aarch64", "aarch64-linux-gnu-gcc"}),
                         [](const auto& toolchain) { return toolchain.param.name; });

class Program : public Workspace {
 protected:
  Report diff_programs(const std::string& script) const { return diff_pair("cc=gcc\n" + sources + script); }
};

TEST_F(Program, AConstantNamesTheFunctionThatUsesIt) {
  EXPECT_TRUE(is_different(diff_programs("rate=$(pick 1.1 1.2) program"), {"data"}, "used by taxed"));
}

TEST_F(Program, AChangedCatchNamesItsFunction) {
  for (const char* compiler : {"g++", "clang"}) {
    const Report report =
        diff_pair(fmt::format("echo \"void risk(); int guard() {{ try {{ risk(); }} catch ($(pick int long)) {{ return "
                              "1; }} return 0; }}\" >t.cpp; "
                              "{} -O2 -fPIC -shared t.cpp -o $out -lstdc++",
                              compiler));
    EXPECT_TRUE(is_different(report, {"data"}, "guard")) << compiler;
  }
}

TEST_F(Program, ObjectFilesAreComparedThroughTheirRelocations) {
  const Report report = diff_programs("adjuster=$(pick halve twice) compile -c shop.c; ar rcD $out shop.o");
  EXPECT_TRUE(is_different(report, {"code"}, "shop.o"));
  EXPECT_EQ(functions_of(report), "changed adjust;");
  EXPECT_TRUE(is_equivalent(diff_programs("greeting=__FILE__ compile -c -g $PWD/shop.c -ffile-prefix-map=$PWD=$(pick "
                                          "/build/a /build/second/try) -o $out"),
                            {"build-path"}));
}

TEST_F(Program, TheCompilersDateIsIncidentalAndOtherDatesAreNot) {
  EXPECT_TRUE(is_equivalent(
      diff_programs("SOURCE_DATE_EPOCH=$(pick 1700000000 1700090000) greeting='__DATE__ \" at \" __TIME__' program"),
      {"embedded-timestamp"}, "Nov 14 2023 at 22:13:20"));
  for (const char* text :
       {"valid until Mar  $(pick 1 2) 2031", "2031-03-0$(pick 1 2)", "opens at 0$(pick 8 9):00:00"}) {
    EXPECT_TRUE(is_different(diff_programs(fmt::format(R"(greeting="\"{}\"" program)", text)), {"string"})) << text;
  }
}

TEST_F(Program, DwarfTellsOfFlagsAndFolders) {
  EXPECT_THAT(diff_programs("program -g $(pick -O2 -O1)").lines(), HasSubstr("compiler-flags at .debug_str: flags"));
  EXPECT_TRUE(is_equivalent(diff_programs("program $(pick -g -g3)"), {"debug-info"}));
  EXPECT_TRUE(is_equivalent(
      diff_programs(
          "p=$(pick /build/a /build/second/try); greeting=\"\\\"$p/data\\\"\" program -g -fdebug-prefix-map=$PWD=$p"),
      {"build-path"}, ".rodata"));
}

TEST_F(Program, TheOrderOfConstructorsIsSubstantive) {
  EXPECT_TRUE(is_different(diff_programs("for n in 1 2; do echo \"int puts(const char*); __attribute__((constructor)) "
                                         "void s$n(void) { puts(\\\"$n\\\"); }\" >s$n.c; done\n"
                                         "program $(pick 's1.c s2.c' 's2.c s1.c')"),
                           {"data", "link-order"}, ".init_array"));
}

TEST_F(Program, TwoEqualBodiesAreNotSwappedToHideAChangedCall) {
  const Report report = diff_pair(
      "echo \"__attribute__((noipa)) static int f(int x) { return x + 1; } __attribute__((noipa, used)) static int "
      "g(int x) { return x + 1; }\n"
      "void *keep[] = {f, g}; int main(int n, char **v) { return $(pick f g)(n) * 3; }\" >t.c; gcc -O2 -s t.c -o $out");
  EXPECT_EQ(functions_of(report), "changed null;");
}

TEST_F(Program, WhatOnlyLooksLikeAPathOrAMoveIsSubstantive) {
  for (const char* text : {"out/%$(pick d x)/gen.c", "$(pick good evil).example.org/setup.c"}) {
    EXPECT_TRUE(is_different(diff_programs(fmt::format(R"(greeting="\"{}\"" program)", text)), {"string"})) << text;
  }
  const auto verdict = [&](const std::string& source, const std::string& compiler) {
    return diff_pair(fmt::format("echo \"{}\" >t.c; {} -O2 -Wl,--build-id t.c -o $out", source, compiler)).verdict();
  };
  EXPECT_EQ(
      verdict(
          R"(int puts(const char*); int main(int n, char **v) { static const char *const t[] = {$(pick '"allow", "block"' '"block", "allow"'), \"ask\", \"log\"}; return puts(t[n]); })",
          "clang"),
      "different");
  EXPECT_EQ(verdict("const char big[200000] = {1}; long main(int n, char **v) { return big[n] + (long)v[0] % $(pick "
                    "4300000 4350000); }",
                    "gcc -s -fno-pie -no-pie"),
            "different");
  EXPECT_EQ(verdict("static int $(pick 't[4] = {1}, u[4] = {5}' 'u[4] = {5}, t[4] = {1}'); int main(int n, char **v) { "
                    "return $(pick t u)[n]++ + 2 * $(pick u t)[n]++; }",
                    "aarch64-linux-gnu-gcc"),
            "different");
}

TEST_F(Program, DamagedUnwindTablesAreNamedAndTheSectionsAreStillCompared) {
  const Report report = diff_programs(
      "rate=$(pick 1.1 1.2) program; [ $side = a ] || overwrite $out $((0x$(readelf -SW $out | sed -n 's/.* .eh_frame  "
      "*PROGBITS *[0-9a-f]* \\([0-9a-f]*\\).*/\\1/p') + 8)) '\\x07'");
  EXPECT_TRUE(is_incomplete(report, "in B: .eh_frame"));
  EXPECT_THAT(report.lines(), HasSubstr("data at .rodata"));
}

// A C++ library with exception tables, against itself, its other link order, and its other build path.
TEST_F(Program, AFlippedBitInAnyLoadedByteIsDifferentBesideAnyIncidentalCause) {
  sh("cc=gcc\n" + sources + R"(
     echo 'extern "C" int sell(int, int); int guard(int x) { try { return sell(x, x); } catch (int e) { return e; } catch (long) { throw 1.5; } }' >guard.cpp
     library() { greeting=__FILE__ compile -fPIC -shared -Wl,--build-id=none,-z,noseparate-code,--hash-style=both "$@" -lstdc++; }
     library $PWD/shop.c guard.cpp -o original -fmacro-prefix-map=$PWD=/b
     library guard.cpp $PWD/shop.c -o reordered -fmacro-prefix-map=$PWD=/b
     library $PWD/shop.c guard.cpp -o elsewhere -fmacro-prefix-map=$PWD=/build/second/try/further/down)");
  const std::string original = read("original");
  std::mt19937 random(1);
  for (const std::string name : {"original", "reordered", "elsewhere"}) {
    std::string bytes = read(name);
    ASSERT_TRUE(root_causes(original, bytes).is_equivalent) << name;
    const size_t path = bytes.find(name == "elsewhere" ? "/build/second" : "/b/shop.c");
    const size_t path_end = bytes.find("shop.c", path);
    const std::string segments =
        sh("readelf -lW " + name + " | awk '$1 == \"LOAD\" { print substr($2, 3), substr($5, 3) }'");
    for (const std::string_view segment : split(segments, "\n")) {
      const uint64_t start = parse_number(cut(segment, ' ').first, 16).value();
      for (uint64_t at = start; at < start + parse_number(cut(segment, ' ').second, 16).value();
           at += 1 + random() % 3) {
        const bool locates_sections = at >= 0x28 && at < 0x40;
        if (locates_sections || (at >= path && at < path_end)) continue;
        const auto bit = static_cast<char>(1 << random() % 8);
        bytes[at] = static_cast<char>(bytes[at] ^ bit);
        EXPECT_FALSE(root_causes(original, bytes).is_equivalent)
            << fmt::format("{} with {:#x} flipped at {:#x}", name, static_cast<uint8_t>(bit), at);
        bytes[at] = static_cast<char>(bytes[at] ^ bit);
      }
    }
  }
}

}  // namespace
}  // namespace binsmith::test
