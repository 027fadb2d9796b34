// Each incidental cause of a container has conditions. Here are pairs on either side of them, and where a tool at hand
// can show that the two behave differently, it does.
#include "support/workspace.h"

namespace binsmith::test {
namespace {

using Owners = Workspace;
using Order = Workspace;
using LibraryOrder = Workspace;
using Readers = Workspace;
using Dpkg = Workspace;
using Bytecode = Workspace;
using ImageRecords = Workspace;

// Packs docs and numbers.txt as $most, and settings.conf as $one.
const std::string two_owners =
    "tarball --owner=${most:-root:0} docs numbers.txt >all.tar; tarball --owner=$one settings.conf >one.tar\n"
    "tar -Af all.tar one.tar; mv all.tar $out";

TEST_F(Owners, OneThatIsChosenForAFileIsSubstantive) {
  EXPECT_TRUE(is_different(diff_pair("one=$(pick root:0 daemon:1); " + two_owners), {"file-mode"}, "root → daemon"));
  EXPECT_TRUE(is_different(diff_pair("one=$(pick bin:2 daemon:1); " + two_owners), {"file-mode"}));
  EXPECT_TRUE(is_different(diff_pair("one=$(pick ann:1000 ben:1001); " + two_owners), {"file-mode"}));
  EXPECT_TRUE(is_different(diff_pair("one=$(pick ann:1000 ben:1001); most=$(pick ben:1001 ann:1000); " + two_owners),
                           {"file-mode"}));
  EXPECT_TRUE(
      is_different(diff_pair("tarball --mode=640 --group=$(pick daemon:1 root:0) numbers.txt >$out"), {"file-mode"}));
}

TEST_F(Owners, ThePackersIsIncidental) {
  EXPECT_TRUE(
      is_equivalent(diff_pair("tarball --mode=700 --owner=$(pick ann:1000 ben:1001) . >$out"), {"archive-owner"}));
  EXPECT_TRUE(is_equivalent(diff_pair("one=root:0; most=$(pick ann:1000 ben:1001); " + two_owners), {"archive-owner"}));
  EXPECT_TRUE(is_equivalent(diff_pair("tarball $(pick '' --numeric-owner) . >$out"), {"archive-owner"}));
}

TEST_F(Owners, WhatIsInstalledWithItsOwnersKeepsThem) {
  EXPECT_TRUE(is_different(
      diff_pair("tarball --owner=$(pick root:0 app:1000) . >layer.tar; oci_image layer.tar; tarball . >$out"),
      {"file-mode"}));
  EXPECT_TRUE(
      is_different(diff_pair("printf '%s\\n' %files \"%attr(600,$(pick root daemon),root) /opt/demo\" | rpmball >$out"),
                   {"file-mode"}, "root → daemon"));
}

TEST_F(Order, AFolderMustComeFirstWhereNobodyCreatesIt) {
  const std::string names = "$(pick 'docs docs/README' 'docs/README docs')";
  EXPECT_TRUE(is_equivalent(diff_pair("tarball --no-recursion " + names + " >$out"), {"member-order"}));
  EXPECT_TRUE(is_different(diff_pair("cd root; printf '%s\\n' " + names + " | cpio -o -H newc --reproducible >$out"),
                           {"data"}, "in B alone, docs/README comes before its folder"));
  EXPECT_EQ(run("mkdir x; cd x; cpio -i <../a; rm -r docs; cpio -i <../b; cat docs/README").out, "");
}

TEST_F(Order, TarCannotComeBackToAReadOnlyFolder) {
  EXPECT_TRUE(is_different(
      diff_pair(
          "tarball --no-recursion --mode=555 docs $(pick 'docs/README numbers.txt' 'numbers.txt docs/README') >$out"),
      {"data"}, "read-only folder"));
}

TEST_F(Order, SomeMembersAreLookedForOnlyAtTheFront) {
  const auto with = [&](const std::string& name, const std::string& order) {
    return diff_pair("n=" + name + "; mkdir root/META-INF; echo x >root/$n; settle; cd root; zip -qX0 ../z.zip " +
                     order + "; mv ../z.zip $out");
  };
  for (const std::string name : {"META-INF/MANIFEST.MF", "mimetype"}) {
    EXPECT_TRUE(
        is_different(with(name, "$(pick \"$n numbers.txt\" \"numbers.txt $n\")"), {"data"}, "not at the front"));
    EXPECT_TRUE(
        is_equivalent(with(name, "$n $(pick 'docs/README numbers.txt' 'numbers.txt docs/README')"), {"member-order"}));
  }
}

TEST_F(Order, JarsWithinAJarAreItsClassPath) {
  EXPECT_TRUE(is_different(
      diff_pair("mkdir -p root/BOOT-INF/lib; touch root/BOOT-INF/lib/{x,y}.jar; reverse=$(pick '' 1) zipball >$out"),
      {"data"}, "class path"));
}

TEST_F(Order, AWhiteoutIsInTheWayOfWhatItDeletes) {
  const std::string layer =
      "touch root/.wh.$name; tarball $(pick \".wh.$name docs\" \"docs .wh.$name\") >layer.tar; oci_image layer.tar; "
      "tarball . >$out";
  EXPECT_TRUE(is_different(diff_pair("name=docs; " + layer), {"data"}));
  EXPECT_TRUE(is_equivalent(diff_pair("name=other; " + layer), {"member-order"}));
}

// Two objects that each have $common, in which N is 1 or 2.
const std::string make_two_objects =
    "for n in 1 2; do echo \"$common int f$n() { return ${use:-0}; }\" | g++ -O2 -fno-inline -DN=$n -xc++ -c - -o "
    "$n.o; done\n"
    "ar rcD $out $(pick '1.o 2.o' '2.o 1.o')";

TEST_F(LibraryOrder, ListsThatTheLinkerJoinsMakeItMatter) {
  for (const auto& [common, mention] :
       {std::pair("int g(); __attribute__((constructor)) static void s() { g(); }", "both have constructors"),
        {"int g(); __attribute__((destructor)) static void s() { g(); }", "both have destructors"},
        {"__attribute__((section(\"rows\"), used)) static int r = N;", "both have entries in rows"}}) {
    EXPECT_TRUE(is_different(diff_pair(std::string("common='") + common + "'\n" + make_two_objects),
                             {"data", "member-order"}, mention));
  }
  EXPECT_TRUE(
      is_equivalent(diff_pair("common='int g(); __attribute__((constructor(200 + N))) static void s() { g(); }'\n" +
                              make_two_objects),
                    {"member-order"}));
}

TEST_F(LibraryOrder, CopiesOfAnInlineFunctionMustBeEqual) {
  const std::string function = "use='*name()'; common='inline const char* name() { return ";
  EXPECT_TRUE(is_equivalent(diff_pair(function + "\"x\"; }'\n" + make_two_objects), {"member-order"}));
  EXPECT_TRUE(is_different(diff_pair(function + "N == 1 ? \"x\" : \"y\"; }'\n" + make_two_objects),
                           {"data", "member-order"}, "both define _Z4namev"));
}

TEST_F(LibraryOrder, AMemberThatMovesCanChangeTheOrderOfTwoThatStay) {
  const Report report = diff_pair(R"(
    for n in 1 2; do
      echo "int puts(const char*); int c$n; __attribute__((constructor)) static void s() { puts(\"$n\"); }" | gcc -xc -c - -o $n.o
    done
    echo 'extern int c1; int* m = &c1;' | gcc -xc -c - -o m.o
    ar rcD $out $(pick 'm.o 1.o 2.o' '1.o 2.o m.o')
    echo 'int main() {}' | gcc -xc - -xnone -u m -u c2 $out -o $out.run)");
  EXPECT_NE(sh("./a.run"), sh("./b.run"));
  EXPECT_TRUE(is_different(report, {"data", "member-order"}));
}

TEST_F(Readers, PythonImportsNeitherFromBzip2NorFromZip64) {
  for (const std::string flags : {"-Z bzip2", "-fz"}) {
    const Report report = diff_pair("seq 999 >root/__main__.py; zipball $(pick -6 '" + flags + "') >$out");
    EXPECT_EQ(run("python a && echo a; python b && echo b").out, "a\n");
    EXPECT_TRUE(report.causes().contains("format")) << report.lines();
  }
  EXPECT_EQ(diff("a b --diff-mask unrelated").verdict(), "different");
  EXPECT_EQ(diff_pair("zipball $(pick -6 -fz) >$out").verdict(), "equivalent");
}

TEST_F(Readers, SomeMembersAreReadInPlace) {
  for (const std::string name : {"mimetype", "BOOT-INF/lib/x.jar", "resources.arsc"}) {
    EXPECT_TRUE(is_different(diff_pair("touch root/AndroidManifest.xml; install -D root/numbers.txt root/" + name +
                                       "; zipball $(pick -0 -6) >$out"),
                             {"compression", "format"}, name + ": read in place"));
  }
}

TEST_F(Readers, ADecoderRefusesWhatItsFormatAllows) {
  for (const std::string pack :
       {"tarball . | zstd -q $(pick '' --long=28)", "tarball . | zstd -q; head -c $(pick 0 512) /dev/zero"}) {
    const Report report = diff_pair("(" + pack + ") >$out");
    EXPECT_EQ(run("zstd -t a && echo a; zstd -t b && echo b").out, "a\n");
    EXPECT_TRUE(report.causes().contains("format")) << report.lines();
  }
  EXPECT_TRUE(is_different(diff_pair("cpioball -H newc | xz -0 --check=$(pick crc32 crc64) >$out"),
                           {"compression", "format"}, "kernel"));
}

TEST_F(Readers, AnInputsNameMustTellItsCompression) {
  sh("plain_files; tarball . | gzip -n >a.tar.gz; tarball . | xz -0 | tee b.tar.xz >b.tar.gz; zipball | tee a | gzip "
     "-n >b");
  EXPECT_TRUE(is_equivalent(diff("a.tar.gz b.tar.xz"), {"compression"}));
  EXPECT_TRUE(is_different(diff("a.tar.gz b.tar.gz"), {"format"}));
  EXPECT_TRUE(is_different(diff("a b"), {"format"}));
}

TEST_F(Readers, CondaReadsOnlyZstd) {
  EXPECT_TRUE(is_different(
      diff_pair("conda_records; condaball >$out; [ $side = a ] && exit; cd outer; p=root/pkg-demo-1.0-0.tar\n"
                "zstd -dq --rm $p.zst; xz -0 $p; zipball -0 >$out"),
      {"format", "package-metadata"}, "conda cannot install B"));
}

TEST_F(Readers, PipHeedsAModeOnlyWithItsType) {
  EXPECT_TRUE(is_different(diff_pair(R"(python - $(pick 100755 755) $out <<'END'
import sys, zipfile
with zipfile.ZipFile(sys.argv[2], "w") as out:
    for name in "demo-1.0.dist-info/WHEEL", "tool":
        info = zipfile.ZipInfo(name)
        info.external_attr = int(sys.argv[1], 8) << 16
        out.writestr(info, "")
END)"),
                           {"archive-metadata", "format"}, "pip ignores"));
}

TEST_F(Readers, NpmDropsTheFirstPartOfEachName) {
  EXPECT_TRUE(is_different(
      diff_pair("mv root/docs root/package; touch root/package/package.json; tarball $(pick '' ./)package >$out"),
      {"member-renamed"}));
}

TEST_F(Dpkg, WhatItRefusesIsDifferentFromWhatItInstalls) {
  const std::string parts = "deb_records; mv root/DEBIAN .; echo 2.0 >debian-binary; tarball . | xz -0 >data.tar.xz\n";
  for (const std::string spoil :
       {"tarball --format=pax . | xz -0 >data.tar.xz", "rm data.tar.xz; tarball . | lz4 -q >data.tar.lz4",
        "tarball . | zstd -q >data.tar.xz",
        "tarball . >t; (head -c 4K t | xz -0; tail -c +4097 t | xz -0) >data.tar.xz",
        "tarball --no-recursion . ./docs/README ./docs ./numbers.txt ./settings.conf | xz -0 >data.tar.xz",
        "truncate -s -1 DEBIAN/control"}) {
    SCOPED_TRACE(spoil);
    const Report report = diff_pair(
        parts + "[ $side = a ] || { " + spoil +
        "; }\n"
        "tar -C DEBIAN --mtime=@1 --sort=name -c . >control.tar; ar rcD $out debian-binary control.tar data.tar.*");
    EXPECT_EQ(run("PATH=$PATH:/usr/sbin:/sbin; for deb in a b; do rm -rf r; mkdir -p r/var/lib/dpkg; touch "
                  "r/var/lib/dpkg/status\n"
                  "dpkg --root=$PWD/r --log=/dev/null --force-not-root,unsafe-io --unpack $deb >&2 && echo $deb; done")
                  .out,
              "a\n");
    EXPECT_EQ(report.verdict(), "different");
    EXPECT_TRUE(report.is_complete());
  }
}

const std::string compiled =
    "echo \"x = 1 ${more:-}\" >root/m.py; touch -d @${time:-1700000000} root/m.py\n"
    "python -m compileall -q -d /lib --invalidation-mode=${mode:-timestamp} ${flags:-} root\n";

TEST_F(Bytecode, MustBeFreshOnBothSidesOrOnNeither) {
  const std::string later = "time=$(pick 1700000000 1700000100); " + compiled;
  EXPECT_TRUE(is_equivalent(diff_pair(later + "tarball --mtime=@$time . >$out"), {"archive-mtime", "pyc-mtime"}));
  EXPECT_TRUE(is_equivalent(diff_pair(later + "tarball --mtime=@5 . >$out"), {"pyc-mtime"}));
  EXPECT_TRUE(is_different(diff_pair(later + "tarball . >$out"), {"code", "pyc-mtime"}, "stale in B and runs m.py"));
  EXPECT_TRUE(is_different(diff_pair(compiled + "tarball --mtime=@$(pick 5 1700000000) . >$out"),
                           {"archive-mtime", "code"}, "stale in A"));
}

TEST_F(Bytecode, ItsSourceMayLieInAnotherLayer) {
  const std::string image =
      "time=$(pick 1700000000 1700000100); " + compiled +
      "tarball --mtime=@$packed m.py >1.tar; tarball __pycache__ >2.tar; oci_image 1.tar 2.tar; tarball . >$out";
  EXPECT_TRUE(
      is_equivalent(diff_pair("packed=$(pick 1700000000 1700000100); " + image), {"archive-mtime", "pyc-mtime"}));
  EXPECT_TRUE(is_different(diff_pair("packed=1700000000; " + image), {"code", "pyc-mtime"}, "only in A, Python runs"));
}

TEST_F(Bytecode, ItsSourceMayLieInAnotherPackage) {
  const std::string alone = "time=$(pick 1700000000 1700000100); " + compiled + "rm root/m.py; tarball . >$out";
  EXPECT_TRUE(is_different(diff_pair(alone), {"code", "pyc-mtime"}, "its source is not here"));
  EXPECT_TRUE(is_equivalent(diff_pair("flags=-b; " + alone), {"pyc-mtime"}));
}

TEST_F(Bytecode, AGlobalHeaderMaySetTheTimeOfItsSource) {
  const Report report =
      diff_pair(compiled +
                "tarball --format=pax --pax-option=delete=?time,globexthdr.name=g,globexthdr.mtime=1 "
                "--pax-option=comment=1700000$(pick 000 100) . | sed 's/22 comment=/22 mtime=00/' >$out");
  EXPECT_EQ(sh("for f in a b; do tar -xf $f ./m.py; stat -c %Y m.py; done"), "1700000000\n1700000100\n");
  EXPECT_TRUE(is_different(report, {"archive-mtime", "code"}, "in A always, and in B after bsdtar"));
}

TEST_F(Bytecode, AHardLinkHasTheTimeOfItsFile) {
  const Report report = diff_pair(compiled + R"(ln root/m.py root/first; tarball . >plain
python - $(pick 1700000000 5) $out <<'PYTHON'
import sys, tarfile
with tarfile.open("plain") as plain, tarfile.open(sys.argv[2], "w") as out:
    for member in plain:
        if member.name == "./first":
            member.mtime = int(sys.argv[1])
        out.addfile(member, plain.extractfile(member) if member.isfile() else None)
PYTHON
)");
  EXPECT_EQ(sh("tar -xf b; stat -c %Y m.py"), "5\n");
  EXPECT_TRUE(is_different(report, {"archive-mtime", "code"}, "stale in B"));
}

TEST_F(Readers, WhatToolsSpellOutNeedlesslyIsHarmless) {
  EXPECT_TRUE(
      is_equivalent(diff_pair("tarball --numeric-owner --format=$(pick gnu v7) . >$out"), {"archive-metadata"}));
  const auto with_unicode_name = [&](const std::string& name) {
    return diff_pair("python - $side $out " + name + R"( <<'PYTHON'
import struct, sys, zipfile, zlib
entry = zipfile.ZipInfo("x")
if sys.argv[1] == "b":
    entry.extra = struct.pack("<HHBIc", 0x7075, 6, 1, zlib.crc32(b"x"), sys.argv[3].encode())
with zipfile.ZipFile(sys.argv[2], "w") as out:
    out.writestr(entry, "text")
PYTHON
)");
  };
  EXPECT_TRUE(is_equivalent(with_unicode_name("x"), {"archive-metadata"}));
  EXPECT_TRUE(is_different(with_unicode_name("y"), {"text"}));
}

TEST_F(Readers, AZipsCommentMayHideItsEnd) {
  const Report report = diff_pair(R"(zipball >$out
python -c 'import sys, zipfile
with zipfile.ZipFile(sys.argv[1], "a") as z: z.comment = sys.argv[2].encode() + b"\5\6 and more of a comment"' $out $(pick pk PK))");
  EXPECT_EQ(run("for f in a b; do python -m zipfile -t $f >&2 && echo $f; done").out, "a\n");
  EXPECT_TRUE(is_different(report, {"archive-metadata", "format"}));
}

TEST_F(Bytecode, AHashIsCheckedAgainstTheSource) {
  for (const std::string more : {"", "# of another length"}) {
    const std::string by_either = "more='" + more + "'; mode=$(pick timestamp checked-hash); " + compiled;
    EXPECT_TRUE(is_equivalent(diff_pair(by_either + "tarball . >$out"), {"pyc-mtime"}));
    EXPECT_TRUE(is_different(diff_pair(by_either + "sed -i s/1/2/ root/m.py; tarball . >$out"), {"code", "pyc-mtime"}));
  }
}

TEST_F(Bytecode, BesideItsSourceItCountsOnlyInAZip) {
  const std::string beside = "flags=-b; time=$(pick 1700000000 1700000100); " + compiled;
  EXPECT_TRUE(is_equivalent(diff_pair(beside + "tarball . >$out"), {"pyc-mtime"}));
  EXPECT_TRUE(is_different(diff_pair(beside + "zipball >$out"), {"code", "pyc-mtime"}));
  EXPECT_TRUE(
      is_equivalent(diff_pair(beside + "SOURCE_DATE_EPOCH=$time zipball >$out"), {"archive-mtime", "pyc-mtime"}));
}

TEST_F(ImageRecords, ATimeCountsOnlyWhereTheFormatDefinesIt) {
  EXPECT_TRUE(is_different(
      diff_pair("echo \"{\\\"created\\\": $(pick 1 2)}\" >data.json; oci_image data.json; tarball . >$out"), {"text"}));
  EXPECT_TRUE(is_different(
      diff_pair(
          "tarball . >layer.tar; created=$(pick 2024-01-01T00:00:00Z today) oci_image layer.tar; tarball . >$out"),
      {"text"}));
}

TEST_F(ImageRecords, ALayerThatChangedUnderItsIdIsFound) {
  EXPECT_TRUE(is_different(diff_pair("tarball . >old.tar; tarball --mtime=@$(pick 1700000000 1) . >new.tar; "
                                     "docker_image old.tar; cp new.tar root/*/layer.tar; tarball . >$out"),
                           {"archive-mtime", "manifest-mismatch"}, "in B, the config's diff_id"));
}

}  // namespace
}  // namespace binsmith::test
