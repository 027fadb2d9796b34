// Valid files that look damaged.
#include "support/workspace.h"

namespace binsmith::test {
namespace {

using Unusual = Workspace;

TEST_F(Unusual, AZipAppendedToAProgramMayCountFromEitherStart) {
  for (const std::string adjust : {"true", "zip -qA z.zip"}) {
    SCOPED_TRACE(adjust);
    const std::string append = " zipball | cat /bin/true - >z.zip; " + adjust + "; mv z.zip $out";
    EXPECT_TRUE(
        is_equivalent(diff_pair("SOURCE_DATE_EPOCH=$(pick 1700000000 1700003600)" + append), {"archive-mtime"}));
    EXPECT_TRUE(is_different(diff_pair("pick 1 2 >root/x;" + append), {"text"}, "(trailing bytes)/x"));
  }
  EXPECT_TRUE(is_equivalent(diff_pair("llvm-objcopy --strip-sections /bin/true bare; SOURCE_DATE_EPOCH=$(pick "
                                      "1700000000 1700003600) zipball | cat bare - >$out"),
                            {"archive-mtime"}));
  // Offsets that count from neither.
  EXPECT_TRUE(
      is_incomplete(diff_pair("zipball >plain.zip; (cat /bin/true; pick '' xxxx; cat plain.zip) >z.zip; zip -qA z.zip\n"
                              "tail -c $(stat -c %s plain.zip) z.zip | cat /bin/true - >$out"),
                    "in B"));
}

TEST_F(Unusual, ATarballMayStopAfterItsLastMember) {
  const std::string layer =
      "tarball --mtime=@$(pick 1 2) settings.conf >layer.tar; truncate -s $size layer.tar; oci_image layer.tar; "
      "tarball . >$out";
  for (const std::string size : {"1024", "538", "$(pick 538 10240)"})
    EXPECT_TRUE(is_equivalent(diff_pair("size=" + size + "; " + layer), {"archive-mtime"})) << size;
  EXPECT_TRUE(is_incomplete(diff_pair("size=$(pick 538 537); " + layer), "truncated in settings.conf"));

  const std::string cut = "tarball settings.conf $more >$out; truncate -s $size $out";
  EXPECT_TRUE(is_equivalent(diff_pair("size=$(pick 10240 1024); " + cut), {"archive-metadata"}));
  EXPECT_TRUE(is_different(diff_pair("size=$(pick 10240 538); " + cut), {"format"}));
  EXPECT_EQ(run("tar -xOf b").status, 2);
  EXPECT_TRUE(is_incomplete(diff_pair("more=docs; size=$(pick 10240 1024); " + cut), "no end marker"));
}

TEST_F(Unusual, APackageOrLayerMayBeEmpty) {
  const std::string empty =
      "conda_records; condaball >$out; cd outer; head -c $zeros /dev/zero | zstd -q >root/pkg-demo-1.0-0.tar.zst; "
      "zipball -0 >$out";
  EXPECT_TRUE(is_different(
      diff_pair("[ $side = a ] && { conda_records; condaball >$out; exit; }; rm -r root/*; zeros=1024; " + empty),
      {"member-removed"}));
  EXPECT_EQ(diff_pair("rm -r root/*; zeros=$(pick 1024 10240); " + empty).verdict(), "equivalent");
  EXPECT_EQ(
      diff_pair("head -c $(pick 1024 10240) /dev/zero >layer.tar; oci_image layer.tar; tarball . >$out").verdict(),
      "equivalent");
}

TEST_F(Unusual, ACondaLinkMayLeadIntoAnotherPackage) {
  EXPECT_TRUE(
      is_equivalent(diff_pair("pick 1 22 >library; ln -s ../library root/libdemo.so; conda_records; condaball >$out"),
                    {"package-metadata"}, "libdemo.so"));
}

TEST_F(Unusual, CondaPatchesFilesAfterPipRecordedThem) {
  EXPECT_TRUE(
      is_equivalent(diff_pair("pick 1 2 >root/x; wheel_records; echo patched >root/x; conda_records; condaball >$out"),
                    {"package-metadata"}, "RECORD"));
}

const std::string objects =
    "echo 'int one() { return 1; }' | gcc -xc -c - -o 1.o; echo \"int $name() { return $value; }\" | gcc -xc -c - -o "
    "2.o\n";

TEST_F(Unusual, AThinArchiveMayHoldAnArchive) {
  build_pair("mkdir $out; cd $out; name=two value=$(pick 2 3)\n" + objects +
             "ar rcD inner.a 1.o 2.o; rm *.o; ar rcTD all.a inner.a");
  EXPECT_TRUE(is_different(diff("a/all.a b/all.a"), {"code"}, "inner.a(2.o)"));
  EXPECT_TRUE(is_different(diff("a b --exclude-directory-metadata yes"), {"code"}, "inner.a/2.o"));
  sh("ar d b/inner.a 2.o");
  EXPECT_TRUE(is_incomplete(diff("a/all.a b/all.a"), "inner.a has no member at offset"));
}

TEST_F(Unusual, AThinArchiveMayLieInAnArchive) {
  const Report report =
      diff_pair("cd root; name=$(pick two too) value=2\n" + objects + "ar rcTD thin.a *.o; cd ..; tarball . >$out");
  EXPECT_TRUE(report.is_complete());
  EXPECT_THAT(report.lines(), HasSubstr("data at thin.a: the symbol index lists other symbols for 2.o"));
}

// Cuts root/numbers.txt into frames of $step bytes. zstd ends each with the checksum that the table repeats.
const std::string seekable = R"(python - ${step:-4000} ${checksums:-0} ${error:-0} >$out <<'END'
import struct, subprocess, sys
step, checksums, error = map(int, sys.argv[1:])
data = open("root/numbers.txt", "rb").read()
starts, table = range(0, len(data), step), b""
for start in starts:
    part = data[start:start + step]
    frame = subprocess.run(["zstd", "-q"], input=part, stdout=subprocess.PIPE).stdout
    sys.stdout.buffer.write(frame)
    table += struct.pack("<II", len(frame), len(part) + error) + frame[-4:] * checksums
table += struct.pack("<IBI", len(starts), 0x80 * checksums, 0x8F92EAB1)
sys.stdout.buffer.write(struct.pack("<II", 0x184D2A5E, len(table)) + table)
END)";

TEST_F(Unusual, ASeekTableIsCheckedAgainstItsFrames) {
  EXPECT_TRUE(is_equivalent(diff_pair("step=$(pick 4000 3000); " + seekable), {"compression"}));
  EXPECT_TRUE(is_equivalent(diff_pair("checksums=$(pick 0 1); " + seekable), {"compression"}));
  EXPECT_TRUE(is_different(diff_pair("checksums=1; pick 1 2 >>root/numbers.txt; " + seekable), {"text"}));
  EXPECT_TRUE(
      is_different(diff_pair("error=$(pick 0 1); " + seekable), {"compression", "manifest-mismatch"}, "seek table"));
}

TEST_F(Unusual, HardLinksCountWithinAFolder) {
  EXPECT_TRUE(is_different(diff_pair("$(pick ln cp) root/numbers.txt root/twin; settle; mv root $out"), {"file-mode"},
                           "hard link to"));
  sh("ln b/twin outside; cp -a b c");
  EXPECT_EQ(diff("b c").verdict(), "identical");
}

}  // namespace
}  // namespace binsmith::test
