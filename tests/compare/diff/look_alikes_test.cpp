// Changes to a program that resemble an incidental cause, or stand beside one.
#include <fmt/core.h>

#include "support/workspace.h"

namespace binsmith::test {
namespace {

class LookAlike : public Workspace {
 protected:
  // Builds the source, with `flags` such as $(pick -DA -DB), and links it before a second file in A and after it in B.
  Report diff_reordered(const std::string& source, const std::string& flags) const {
    return diff_pair(fmt::format(R"sh(cat >one.c <<'END'
{}
END
      echo 'int get(long); char seen[3]; int sum = 1; int main(int n, char **v) {{ return get(n) + seen[n]++ + sum++; }}' >two.c
      gcc -O2 -fno-reorder-functions $(pick 'one.c two.c' 'two.c one.c') -o $out {})sh",
                                 source, flags));
  }

  // Builds the source twice, a minute apart.
  Report diff_later(const std::string& source, const std::string& flags = "") const {
    return diff_pair(
        fmt::format("cat >t.c <<'END'\n#include <stdio.h>\n{}\nEND\nSOURCE_DATE_EPOCH=$(pick 1700000000 1700000060) "
                    "gcc -O2 t.c -o $out {}",
                    source, flags));
  }
};

TEST_F(LookAlike, AnArrayOfAnotherSizeIsNotPadding) {
  for (const char* variable : {"long t[N]", "long t[N] = {1}", "const long t[N] = {1}"}) {
    const std::string source = fmt::format("{}; int get(long i) {{ return t[i]; }}", variable);
    EXPECT_TRUE(is_equivalent(diff_reordered(source, "-DN=5"), {"link-order"})) << variable;
    EXPECT_EQ(diff_reordered(source, "-s -DN=$(pick 5 10)").verdict(), "different") << variable;
    EXPECT_EQ(diff_reordered(source, "-s -DN=$(pick 10 5)").verdict(), "different") << variable;
  }
}

TEST_F(LookAlike, AnArrayThatHoldsABuildPathKeepsItsSizeOrGrowsWithIt) {
  const std::string source = R"(_Alignas(32) char t[N] = PATH; int main() { printf("%s:%d", t, __LINE__); })";
  for (const std::string strip : {"", "-s"}) {
    const std::string flags = strip + R"( -DPATH=\"$(pick /b /build/second/tree)/t.c\" -DN=)";
    EXPECT_TRUE(is_equivalent(diff_later(source, flags + "40"), {"build-path"})) << strip;
    EXPECT_TRUE(is_equivalent(diff_later(source, flags), {"build-path"})) << strip;
    EXPECT_EQ(diff_later(source, flags + "$(pick 60 24)").verdict(), "different") << strip;
  }
}

TEST_F(LookAlike, ATimeIsTheCompilersOnlyBesideItsDate) {
  for (const char* arguments :
       {R"("%s %s", __DATE__, __TIME__)", R"(__DATE__ " - " __TIME__)", R"(__TIME__ " on " __DATE__)"}) {
    EXPECT_TRUE(is_equivalent(diff_later(fmt::format("int main() {{ printf({}); }}", arguments)),
                              {"embedded-timestamp"}, "22:14:20"))
        << arguments;
  }
  for (const char* source : {"int main() { puts(OPENS); }", "char opens[] = OPENS; int main() { puts(opens); }",
                             "void version() { puts(__DATE__); } int main() { puts(OPENS); }",
                             "int main() { puts(__DATE__); puts(__TIME__); puts(OPENS); }",
                             R"(int main() { puts(__DATE__ ". The shop opens at " OPENS); })"}) {
    EXPECT_TRUE(is_different(diff_later(source, R"(-DOPENS=\"0$(pick 8 9):00:00\")"), {"string"}, "09:00:00"))
        << source;
  }
}

// The address in the code is that of t[-1], which lies in the variable before.
TEST_F(LookAlike, ABiasedIndexIntoAnotherTableIsDifferent) {
  const std::string source =
      "int before[4] = {9}, FIRST, SECOND, after[4] = {8}; int get(long i) { return USED[i - 1]; }\n"
      "#ifdef POINTED_AT\nint *all[] = {before, t, u, after};\n#endif";
  const std::string fixed = "-fno-toplevel-reorder -fno-pie -no-pie ";
  const std::string swapped =
      "-DFIRST=$(pick 't[4]={1}' 'u[4]={5}') -DSECOND=$(pick 'u[4]={5}' 't[4]={1}') -DUSED=$(pick t u) ";
  EXPECT_EQ(diff_later(source + "\nint main(int n, char **v) { return get(n); }", fixed + swapped).verdict(),
            "different");
  for (const char* more : {"", "-s", "-DPOINTED_AT", "-DPOINTED_AT -s"})
    EXPECT_EQ(diff_reordered(source, fixed + swapped + more).verdict(), "different") << more;
  EXPECT_TRUE(
      is_equivalent(diff_reordered(source, fixed + "'-DFIRST=t[4]={1}' '-DSECOND=u[4]={5}' -DUSED=t"), {"link-order"}));
}

TEST_F(LookAlike, NeitherTheCLibraryNorAMaskedIndexCountsTowardsAnotherTable) {
  const auto reordered = [&](const std::string& index, const std::string& flags) {
    return diff_pair(fmt::format(R"sh(
      echo 'static char t[64]; int f(long i) {{ return puts(fgets(t, i, stdin)); }}' >f.c
      echo 'int u[16]; int g(long i) {{ return u[i & 15]++; }}' >g.c
      echo 'int f(long), g(long), v[16] = {{1}}; int main(int i) {{ return f(i) + g(i) + v[{}]; }}' >m.c
      gcc -w -include stdio.h -O2 m.c $(pick 'f.c g.c' 'g.c f.c') {} -o $out)sh",
                                 index, flags));
  };
  EXPECT_TRUE(is_equivalent(reordered("i", "-static"), {"link-order"}));
  EXPECT_TRUE(is_equivalent(reordered("i & 15", "-s"), {"link-order"}));
  for (const char* index : {"i", "i & 31"}) EXPECT_EQ(reordered(index, "-s").verdict(), "different") << index;
}

// Rust's strings have no NUL, so a literal and the path after it read as one longer path.
TEST_F(LookAlike, AStringThatRunsIntoABuildPathIsNoPartOfIt) {
  const std::string source =
      R"(int main() { const char *both = WORD "/build/t.rs"; fwrite(both, 1, 5, stdout); puts(both + 5); })";
  EXPECT_TRUE(is_different(diff_later(source, R"(-DWORD=\"$(pick allow block)\")"), {"string"}, "block"));
}

TEST_F(LookAlike, ARustLocationShowsItsBuildPathAndNoLiteralBesideIt) {
  if (run("rustc --version").status != 0) GTEST_SKIP() << "rustc is not installed";
  const auto diff_with = [&](const std::string& literal) {
    return diff_pair(fmt::format(R"sh(
      echo "#[no_mangle] pub fn words(say: fn(&str), bytes: &[u8]) -> u8 {{ say(\"{}\"); bytes[9] }}" >t.rs
      rustc -O --crate-type=cdylib -Cstrip=debuginfo --remap-path-prefix=$PWD=/build/$(pick one two) $PWD/t.rs -o t.so
      cp t.so $out)sh",
                                 literal));
  };
  EXPECT_TRUE(is_equivalent(diff_with("allow"), {"build-path"}));
  EXPECT_EQ(diff_with("$(pick allow block)").verdict(), "different");
}

TEST_F(LookAlike, OnlyAToolsOwnTemporaryNameIsIncidental) {
  const auto diff_named = [&](const std::string& name) {
    return diff_pair(fmt::format(
        R"sh(printf '.file "%s"\nlocal: ret\n.globl f\nf: jmp local\n' {} >t.s; gcc -shared -nostdlib t.s -o $out)sh",
        name));
  };
  EXPECT_TRUE(is_equivalent(diff_named("$(pick cc1a2B3c.s ccZ9y8X7.s)"), {"temp-name"}, "ccZ9y8X7.s"));
  EXPECT_TRUE(is_equivalent(diff_named("$(pick t-1a2b3c.o t-4d5e6f.o)"), {"temp-name"}));
  EXPECT_FALSE(diff_named("$(pick first.s other.s)").causes().contains("temp-name"));
  // In a string that the program uses, it is a file to open.
  EXPECT_TRUE(is_different(diff_later("int main() { puts(NAME); }", R"(-DNAME=\"$(pick cc1a2B3c.s ccZ9y8X7.s)\")"),
                           {"string"}));
}

TEST_F(LookAlike, AnObjectsRelocationAloneMayNameAnotherThreadLocal) {
  for (const char* flags : {"", "-mtls-dialect=trad", "-ftls-model=initial-exec -mcmodel=tiny"}) {
    const Report report = diff_pair(fmt::format(R"sh(
      echo "static __thread int one = 1, two = 2; int *p(void) {{ return &one; }} int *q(void) {{ return &two; }}
            int *f(void) {{ return &$(pick one two); }}" >t.c
      aarch64-linux-gnu-gcc -O1 -fPIC -fno-section-anchors {} -c t.c -o $out)sh",
                                                flags));
    EXPECT_TRUE(is_different(report, {"code"})) << flags;
  }
}

}  // namespace
}  // namespace binsmith::test
