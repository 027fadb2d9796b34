// What a format's specification allows, and its usual writers seldom make.
#include "support/workspace.h"

namespace binsmith::test {
namespace {

class RareForms : public Workspace {};

TEST_F(RareForms, TheTimesInAGitIndexCanHideAnEdit) {
  sh(R"sh(git init -q tree; cd tree; git config core.trustctime false
    for side in a b; do echo old >file; touch -d 202$(pick 4 5)-01-01 file; git add file; cp .git/index ../$side; done
    echo new >file; touch -d 2024-01-01 file)sh");
  ASSERT_EQ(sh("cd tree; for side in a b; do cp ../$side .git/index; git status --short; done"), "A  file\nAM file\n");
  const Report report = diff("a b");
  EXPECT_TRUE(is_different(report, {"data"}, "file: modified 2024-01-01"));
  EXPECT_EQ(report.suspects(), Causes{"leftover"});
}

TEST_F(RareForms, AGitIndexMayHaveLongHashesAndNoChecksum) {
  const Report report = diff_pair(R"sh(cd root; git init -q --object-format=sha256; pick 1 2 >docs/README; git add .
    { head -c -32 .git/index; head -c 32 /dev/zero; } >$out)sh");
  EXPECT_TRUE(is_different(report, {"data"}, "docs/README "));
}

TEST_F(RareForms, APdfStreamEndsWhereItsLengthSays) {
  const auto with_stream = [&](const std::string& content, const std::string& length) {
    return diff_pair("content=\"" + content +
                     R"sh("; printf '%%PDF-1.4\n1 0 obj <</Length 2 0 R>> stream\n%s\nendstream endobj
      2 0 obj %s endobj 3 0 obj <</CreationDate (D:%s)>> endobj trailer <</Info 3 0 R>> startxref 0\n' \
      "$content" )sh" +
                     length + " $(pick 2024 2025) >$out");
  };
  const std::string spaced = "x endstream endobj 7 0 obj [$(pick '1  2 3' '1 2  3')] endobj y";
  EXPECT_THAT(with_stream(spaced, "${#content}").lines(), HasSubstr("data at : object 1 "));
  EXPECT_EQ(with_stream(spaced, "null").verdict(), "different");
  EXPECT_TRUE(is_equivalent(with_stream("x endstream endobj (((", "${#content}"), {"embedded-timestamp"}));
}

TEST_F(RareForms, AZip64LocatorMayCountNoDisks) {
  EXPECT_TRUE(
      is_different(diff_pair(R"sh(zipball -fz >$out; overwrite $out $(($(stat -c %s $out) - 26)) "\\$(pick 1 0)")sh"),
                   {"format"}, "counts no disks"));
}

TEST_F(RareForms, DalviksHighConstantsAreShifted) {
  sh(R"sh(dex_file a <<END
.method static f()V
.registers 2
const/high16 v0, 0x10000
const-wide/high16 v0, -0x1000000000000L
return-void
.end method
END)sh");
  EXPECT_THAT(sh("binsmith inspect a --function f"),
              testing::ContainsRegex("const/high16 v0, 65536\n.*const-wide/high16 v0, -281474976710656\n"));
}

TEST_F(RareForms, WebAssemblysNewerInstructionsAreNamed) {
  sh(R"sh(printf '\0asm\1\0\0\0\1\4\1\x60\0\0\3\2\1\0\7\5\1\1f\0\0\x0a\x13\1\x11\0%b' \
    '\x1f\x40\1\2\0\xd0\x70\xd5\0\xd4\xfc\5\x1a\x0b\1\x0b' >a)sh");
  EXPECT_THAT(sh("binsmith inspect a --function f"),
              testing::ContainsRegex("try_table \\(catch_all 0\\)\n.*ref.null func\n.*br_on_null 0\n.*ref.as_non_null\n"
                                     ".*i64.trunc_sat_f32_u\n.*drop\n"));
}

TEST_F(RareForms, AFatIsReadByItsActiveTable) {
  // The first table is cleared, and the flags name the second.
  const Report report = diff_pair(R"sh(pick old new >>root/numbers.txt; fat_image $out 34000 -F 32 -R 32
    overwrite $out 40 '\x81'; dd if=/dev/zero of=$out bs=512 seek=32 count=1 conv=notrunc status=none)sh");
  EXPECT_TRUE(report.is_complete()) << report.lines();
  EXPECT_THAT(report.lines(), HasSubstr("numbers.txt: line 2001: old → new"));
}

TEST_F(RareForms, AFatsShortNameMayStartWithTheMarkOfDeletion) {
  EXPECT_THAT(
      diff_pair(R"sh(pick old new >root/QNAME; fat_image $out 400; overwrite $out $(offset_of $out QNAME) '\5')sh")
          .lines(),
      HasSubstr("\\xe5NAME: line 1: old → new"));
}

TEST_F(RareForms, AGptWithoutItsProtectiveEntryIsALeftover) {
  const Report report = diff_pair(R"sh(yes 0 | head -c 4096 >part || true
    printf 'label: gpt\nfirst-lba: 34\nstart=64, size=8\n' | disk_image $out part
    overwrite $out 450 "$(pick '\x83' '\x0c')")sh");
  EXPECT_THAT(report.lines(), HasSubstr("type 0x83 → 0x0c"));
}

}  // namespace
}  // namespace binsmith::test
