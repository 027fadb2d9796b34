#include <fmt/core.h>

#include "support/workspace.h"

namespace binsmith::test {
namespace {

using Text = Workspace;
using Pyc = Workspace;
using Elf = Workspace;
using Folder = Workspace;

TEST_F(Text, TheSummarySaysWhatKindOfChangeItIs) {
  EXPECT_TRUE(is_different(diff_pair("seq 5 | $(pick cat tac) >$out"), {"text"}, "same lines in another order"));
  EXPECT_TRUE(is_different(diff_pair("printf \"x$(pick '' '\\r')\\n\" >$out"), {"text"}, "line endings"));
  EXPECT_TRUE(
      is_different(diff_pair("printf \"$(pick '' '\\xef\\xbb\\xbf')x\\n\" >$out"), {"text"}, "byte order mark, in B"));
  EXPECT_TRUE(is_different(diff_pair("printf \"x$(pick '' '\\n')\" >$out"), {"text"}, "white space"));
  EXPECT_TRUE(is_different(diff_pair("printf \"\\0\\1$(pick a b)\" >$out"), {"data"},
                           "1 of 3 bytes changed, the first at offset 0x2"));
}

TEST_F(Text, JsonIsDescribedByItsValues) {
  EXPECT_TRUE(
      is_different(diff_pair("echo \"{\\\"a\\\": {\\\"b\\\": [1, $(pick 2 3)]}}\" >$out"), {"text"}, "a.b[1] 2 → 3"));
  EXPECT_TRUE(
      is_different(diff_pair(R"(pick '{"a":1,"b":2}' '{"b": 2, "a": 1}' >$out)"), {"text"}, "same JSON values"));
  EXPECT_TRUE(
      is_different(diff_pair("pick '[1.00000000000000000001]' '[1.00000000000000000002]' >$out"), {"text"}, "02"));
}

TEST_F(Text, PatchTurnsOneSideIntoTheOtherWithOurDiff) {
  sh("seq 3000 | sed 's/.*7$/same/' >a; (sed -n '2000,$p' a; sed '2000,$d; /13/d; s/^5.5$/new\\nlines/' a; printf 'no "
     "newline') >b");
  for (const std::string context : {"0", "3", "7"}) {
    write("changes", "--- a\n+++ b\n" + diff("a b --diff-context " + context).json["unified_diff"].text);
    EXPECT_EQ(run("patch -s --fuzz=0 -o - a changes | cmp - b").status, 0) << context;
  }
}

const std::string module =
    "unset SOURCE_DATE_EPOCH; printf 'def delay(n):\\n    return min(n, %s) in {\"x\", \"y\"}, \"%s\"\\n' ${limit:-30} "
    "${text:-x} >m.py; touch -d @${time:-1} m.py\n"
    "python -m compileall -qb -d ${folder:-/src} $flags m.py; mv m.pyc $out";

TEST_F(Pyc, ATimeAndAPathAreToldFromAChange) {
  EXPECT_TRUE(is_equivalent(diff_pair("time=$(pick 1 2); " + module), {"pyc-mtime"}));
  EXPECT_TRUE(is_equivalent(diff_pair("folder=$(pick /build/one /tmp/second/try); " + module), {"build-path"},
                            "/build/one/m.py → /tmp/second/try/m.py"));
  EXPECT_TRUE(is_different(diff_pair("limit=$(pick 30 600); " + module), {"code"}, "delay: constants 30 → 600"));
  EXPECT_TRUE(is_different(diff_pair("text=$(pick /etc/m.py /tmp/m.py); folder=$(pick /etc /tmp); " + module),
                           {"build-path", "code"}));
}

TEST_F(Pyc, ShowsItsPathOnceAndNotForEachFunction) {
  for (const char* edit : {"", "limit=$(pick 30 600); "}) {
    build_pair(std::string(edit) + "folder=$(pick /build/one /build/two); " + module);
    EXPECT_EQ(sh("binsmith diff a b --text - | grep 'file name:' || true"),
              "-  file name: '/build/one/m.py'\n+  file name: '/build/two/m.py'\n");
  }
}

TEST_F(Pyc, AnUncheckedHashChangesWhatRuns) {
  EXPECT_TRUE(
      is_equivalent(diff_pair("flags=--invalidation-mode=$(pick timestamp checked-hash); " + module), {"pyc-mtime"}));
  EXPECT_TRUE(
      is_different(diff_pair("flags=--invalidation-mode=$(pick checked-hash unchecked-hash); " + module), {"data"}));
}

TEST_F(Pyc, AnotherSpellingOfTheSameObjectsIsIncidental) {
  EXPECT_TRUE(is_equivalent(
      diff_pair("python - $(pick 2 4) >$out <<'END'\nimport importlib.util, marshal, sys\n"
                "code = marshal.dumps(compile('x = (1, \"a\", \"a\")', 'm.py', 'exec'), int(sys.argv[1]))\n"
                "sys.stdout.buffer.write(importlib.util.MAGIC_NUMBER + bytes(12) + code)\nEND"),
      {"pyc-encoding"}));
}

const std::string library =
    "library() { echo \"int scale(int x) { return x * ${factor:-1009}; } int table[] = {${item:-1}}; $more\" >l.c\n"
    "gcc -O2 -fPIC -shared -Wl,--build-id l.c -o $out \"$@\"; }\n";

TEST_F(Elf, AChangedSectionIsNamedAndTheBuildIdFollows) {
  const Report report = diff_pair(library + "factor=$(pick 1009 1013) library");
  EXPECT_TRUE(is_different(report, {"code"}, "at .text"));
  EXPECT_EQ(report.causes("consequences"), (Causes{"build-id", "layout"}));
  EXPECT_TRUE(is_different(diff_pair(library + "item=$(pick 1 2) library"), {"data"}, "at .data"));
}

TEST_F(Elf, BuildAttributesFollowTheCodeThatTheyDescribe) {
  const auto programs = [&](const std::string& order, const std::string& edit) {
    return diff_pair(fmt::format(R"(echo 'int one(int n) {{ return n * n + 7; }}' >one.c
      echo 'int one(int); int main(int n) {{ return one(n); }}' >two.c
      gcc -Wa,--generate-missing-build-notes=yes {} -o $out; grep -q 'GA.*3a1' $out; {})",
                                 order, edit));
  };
  const std::string reordered = "$(pick 'one.c two.c' 'two.c one.c')";
  EXPECT_TRUE(is_equivalent(programs(reordered, ""), {"link-order"}));
  EXPECT_TRUE(is_different(programs("one.c two.c", R"(LC_ALL=C sed -i "s/\x013a1/\x013a$(pick 1 2)/" $out)"), {"data"},
                           "build attribute"));
}

TEST_F(Elf, DynamicEntriesAndSymbolsHaveTheirOwnCauses) {
  EXPECT_TRUE(
      is_different(diff_pair(library + "library -Wl,-rpath,$(pick /opt/a /opt/b)"), {"rpath"}, "/opt/a → /opt/b"));
  EXPECT_THAT(diff_pair(library + "library -Wl,--no-as-needed $(pick '' -lm)").lines(),
              HasSubstr("needed-library at .dynamic: NEEDED adds libm.so.6"));
  EXPECT_THAT(diff_pair(library + "more=$(pick '' 'int extra;') library").lines(),
              HasSubstr("symbol-added at .dynsym: extra"));
  EXPECT_TRUE(is_different(diff_pair(library + "library -Wl,-z,$(pick noexecstack execstack)"), {"data"},
                           "GNU_STACK segment permissions rw- → rwx"));
}

TEST_F(Elf, WhatIsNotLoadedIsIncidental) {
  EXPECT_TRUE(is_equivalent(diff_pair(library + "library -Wl,--build-id=0x$(pick aabbccdd 11223344)"), {"build-id"},
                            "aabbccdd → 11223344"));
  EXPECT_TRUE(is_equivalent(diff_pair(library + "library $(pick -g -s)"), {"debug-info"}));
  EXPECT_TRUE(is_equivalent(
      diff_pair(library + "library -s; printf 'cc %s\\0' $(pick 1 22) >c; objcopy --update-section .comment=c $out"),
      {"toolchain-version"}, "cc 1 → cc 22"));
}

TEST_F(Elf, ARelocationThatChangesByItselfIsSubstantive) {
  const std::string offset =
      "at=0x$(readelf -SW $out | sed -n 's/.* .rela.dyn *RELA *[0-9a-f]* \\([0-9a-f]*\\).*/\\1/p')\n";
  EXPECT_TRUE(
      is_different(diff_pair(library + "library\n" + offset + "overwrite $out $((at + 23)) $(pick '\\0' '\\1')"),
                   {"data"}, "frame_dummy → "));
  EXPECT_TRUE(is_different(
      diff_pair(library + "library -Wl,-rpath,/$side\n" + offset + "overwrite $out $((at + 23)) $(pick '\\0' '\\1')",
                "--ignore rpath"),
      {"data"}, "frame_dummy → "));
  EXPECT_TRUE(
      is_different(diff_pair(library + "library; pick '' payload >>$out"), {"unexplained"}, "(trailing bytes)"));
}

TEST_F(Elf, OtherClassesAndByteOrdersAreRead) {
  for (const std::string target : {"i386", "powerpc", "s390x"}) {
    EXPECT_TRUE(is_different(diff_pair("printf '.data\\n.long %s\\n' $(pick 1 2) | llvm-mc -triple=" + target +
                                       "-linux -filetype=obj -o $out"),
                             {"data"}, "at .data"))
        << target;
  }
}

TEST_F(Folder, FilesLinksAndPipesAreCompared) {
  const Report report = diff_pair(
      "pick 1 2 >root/docs/x; ln -s $(pick here there) root/link; mkfifo root/pipe; $(pick touch mkdir) root/kind; "
      "settle; mv root $out");
  EXPECT_TRUE(is_different(report, {"file-mode", "text"}, "docs/x: line 1"));
  EXPECT_THAT(report.lines(), HasSubstr("link target here → there"));
  EXPECT_THAT(report.lines(), HasSubstr("kind: file → directory"));
}

TEST_F(Folder, MetadataCountsUnlessItIsExcluded) {
  EXPECT_TRUE(is_equivalent(diff_pair("touch -d @$(pick 1 2) root/numbers.txt; mv root $out"), {"archive-mtime"}));
  EXPECT_EQ(diff("a b --exclude-directory-metadata yes").verdict(), "identical");
  EXPECT_EQ(diff("a/numbers.txt b/numbers.txt").verdict(), "identical");
  EXPECT_TRUE(is_equivalent(diff("a/numbers.txt b/numbers.txt --exclude-directory-metadata no"), {"archive-mtime"}));
}

TEST_F(Folder, ItsOwnModeCountsAndItsOwnTimeDoesNot) {
  EXPECT_TRUE(
      is_different(diff_pair("chmod $(pick 755 700) root; touch -d @$(pick 1 2) root; mv root $out"), {"file-mode"}));
}

TEST_F(Folder, PipesAreReadAndDevicesAreNot) {
  EXPECT_TRUE(is_different(diff("<(echo 1) <(echo 2)"), {"text"}));
  EXPECT_TRUE(is_different(diff("/dev/null <(echo 2)"), {"text"}, "line 1 added"));
  EXPECT_TRUE(is_different(diff("/dev/zero /dev/full"), {"file-mode"}, "1,5 → character device 1,7"));
}

}  // namespace
}  // namespace binsmith::test
