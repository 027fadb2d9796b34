// What the reviewer of an update is told first.
#include <fmt/core.h>

#include "support/workspace.h"

namespace binsmith::test {
namespace {

class Review : public Workspace {
 protected:
  // A line for each: "topic!: summary", with the mark if it is grave.
  std::string alerts_after(const std::string& script) const {
    const Report report = diff_pair(script);
    std::string text;
    for (const Json& alert : report.json["review"].items) {
      text += fmt::format("{}{}: {}\n", alert["topic"].text, alert["grave"].text == "true" ? "!" : "",
                          alert["summary"].text);
    }
    return text;
  }

  std::string summary() const { return run("binsmith diff a b").out; }
};

TEST_F(Review, NamesASensitiveImportWithItsCallerAndTheNewerGlibc) {
  EXPECT_EQ(alerts_after(R"sh(
    echo "#include <stdio.h>
      #include <stdlib.h>
      int main(int c, char **v) { puts(v[0]); return $(pick 0 'arc4random() ? system(v[1]) : 0'); }" | gcc -O2 -xc - -o $out)sh"),
            "imports!: now calls system (from main)\n"
            "needs!: GLIBC 2.36 in place of 2.34, for arc4random\n"
            "imports: now uses arc4random\n");
  EXPECT_THAT(summary(), HasSubstr("\n\nTo review first:\n  imports    now calls system"));
}

TEST_F(Review, NamesANewLibraryAndNotItsVersions) {
  EXPECT_EQ(alerts_after(R"sh(
    echo "double cbrt(double); int main(int c) { return $(pick c 'cbrt(c)'); }" | gcc -O2 -xc - -o $out -Wl,--as-needed -lm)sh"),
            "needs!: now loads libm.so.6\nimports: now uses cbrt\n");
}

TEST_F(Review, SaysWhichHardeningWasLostOrGained) {
  const std::string program = R"sh(
    echo '#include <stdio.h>
      #include <string.h>
      int main(int c, char **v) { char b[64]; strcpy(b, v[0]); return puts(b); }' >m.c
    hard='-fstack-protector-strong -D_FORTIFY_SOURCE=2 -pie -Wl,-z,relro,-z,now'
    soft='-fno-stack-protector -U_FORTIFY_SOURCE -no-pie -Wl,-z,norelro,-z,lazy,-z,execstack'
  )sh";
  const std::string all =
      " the stack protector, address randomisation (PIE), the non-executable stack, RELRO, "
      "immediate binding (BIND_NOW), fortified calls (strcpy)\n";
  EXPECT_EQ(alerts_after(program + R"sh(gcc -O2 -s $(pick "$hard" "$soft") m.c -o $out)sh"), "hardening!: lost" + all);
  EXPECT_EQ(alerts_after(program + R"sh(gcc -O2 -s $(pick "$soft" "$hard") m.c -o $out)sh"), "hardening: gained" + all);
}

TEST_F(Review, TakesANewFortifiedCallForAnImportAndNoHardening) {
  EXPECT_EQ(alerts_after(R"sh(
    echo "#include <string.h>
      char room[64]; int execute_query(void);
      int copy(char *s) { $(pick '' 'strcpy(room, s); execute_query();') return 0; }" |
      gcc -O2 -D_FORTIFY_SOURCE=2 -shared -fPIC -xc - -o $out -Wl,--no-as-needed -lc)sh"),
            "needs!: GLIBC 2.3.4 in place of 2.2.5, for __strcpy_chk\nimports: now uses execute_query, __strcpy_chk\n");
}

TEST_F(Review, NamesAnotherOwnerOfASetIdFile) {
  EXPECT_EQ(
      alerts_after(
          "echo game >root/play && chmod 4755 root/play && tar -C root --owner=$(pick games:5 root:0) -cf $out play"),
      "privilege!: is now set-id for another owner\n");
}

TEST_F(Review, SaysWhenBranchProtectionWasLost) {
  EXPECT_EQ(alerts_after(R"sh(
    echo 'int f(int x) { return x + 1; }' | gcc -O2 -shared -nostdlib -fcf-protection=$(pick full none) -xc - -o $out)sh"),
            "hardening!: lost branch tracking (IBT), the shadow stack\n");
}

TEST_F(Review, NamesWhatALibraryNoLongerOffers) {
  EXPECT_EQ(alerts_after(R"sh(
    echo "int kept(void) { return 1; } $(pick 'int gone(void) { return 2; } __attribute__((weak)) int _Z4copyv(void) { return 3; }' '')" >l.c
    echo "$(pick V1 V2) { global: *; };" >map
    gcc -shared -fPIC l.c -Wl,--version-script=map,-soname,libl.so.$(pick 1 2) -o $out)sh"),
            "interface!: its soname is libl.so.2, and was libl.so.1\n"
            "interface!: no longer exports gone\n"
            "interface!: no longer has version V1 of kept\n");
}

const std::string parcel_library = R"sh(
  echo "struct parcel { int weight; $(pick '' 'long serial;') int height; };" >parcel.h
  echo '#include "parcel.h"
    int parcel_height(const struct parcel *p) { return p->height; }' >l.c
  gcc -g -O1 -shared -fPIC -Wl,--build-id l.c -o l.so
)sh";

TEST_F(Review, GivesTheChangedLayoutOfAPublicType) {
  EXPECT_THAT(alerts_after(parcel_library + "cp l.so $out"),
              testing::StartsWith("interface!: struct parcel: member long serial added at offset 8"));
}

TEST_F(Review, ReadsTypesFromADebugFile) {
  EXPECT_THAT(alerts_after(parcel_library + R"sh(
    mkdir -p tree/lib/.debug && objcopy --only-keep-debug l.so tree/lib/.debug/l.so.debug && strip l.so -o tree/lib/l.so
    tar -C tree -cf $out .)sh"),
              HasSubstr("long serial added"));
}

TEST_F(Review, NamesNewPrivileges) {
  EXPECT_EQ(alerts_after(R"sh(
    echo old >root/tool && chmod $(pick 755 4755) root/tool
    echo old >root/settings && chmod $(pick 644 666) root/settings
    echo old >root/tamed && chmod $(pick 4755 755) root/tamed
    [ $side = a ] || { echo new >root/wall && chmod 2755 root/wall; }
    tarball . >$out)sh"),
            "privilege!: is now writable by everyone\nprivilege!: is now set-uid\nprivilege!: is new, and set-gid\n");
}

TEST_F(Review, HasNothingToSayOfAPlainEdit) {
  EXPECT_EQ(alerts_after(R"sh(echo "int f(int x) { return x * $(pick 3 5); }" | gcc -g -O2 -shared -xc - -o $out)sh"),
            "");
  EXPECT_THAT(summary(), Not(HasSubstr("To review")));
}

TEST_F(Review, GivesEveryTopicALineWithinOneScreen) {
  build_pair(R"sh(
    for n in $(seq 14); do
      echo "int kept(void) { return 1; } $(pick "int gone$n(void) { return 2; }" '')" | gcc -shared -fPIC -xc - -o root/lib$n.so
    done
    echo 'int main(void) {}' | gcc -xc - -Wl,-z,$(pick now lazy) -o root/tool
    tarball . >$out)sh");
  const std::string text = summary();
  EXPECT_LE(std::ranges::count(text, '\n'), 40);
  EXPECT_THAT(text, HasSubstr("To review first; 6 not shown:"));
  EXPECT_THAT(text, HasSubstr("  hardening  tool: lost immediate binding"));
  EXPECT_EQ(sh("binsmith diff a b --text - | grep -c '┄ interface: no longer exports' || true"), "14\n");
}

TEST_F(Review, IsTheSameInAStoredReportAndWithOrWithoutDetail) {
  build_pair(R"sh(
    { echo 'int system(const char *);'; for n in $(seq 30); do
        echo "int f$n(int x) { return $(pick x "x > $n ? system(\"step $n\") : x * $((n * n * n))"); }"; done; } >l.c
    gcc -g -O1 -shared -fPIC l.c -o root/l.so && tarball . >$out)sh");
  sh(R"sh(binsmith diff a b --json r.json --text direct >with-detail || true
    binsmith diff --load-existing-diff r.json --text again >/dev/null || true
    grep -q 'now calls system' direct && cmp direct again
    diff <(grep -m 2 '·' with-detail) <(binsmith diff a b | grep -m 2 '·'))sh");
}

}  // namespace
}  // namespace binsmith::test
