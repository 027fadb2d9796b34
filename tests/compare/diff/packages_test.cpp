#include "support/workspace.h"

namespace binsmith::test {
namespace {

using Wheel = Workspace;
using Conda = Workspace;
using Deb = Workspace;
using Rpm = Workspace;
using Image = Workspace;
using Changes = Workspace;

const std::string edit = "sed -i s/3/$(pick 3 12)/ root/settings.conf\n";

TEST_F(Wheel, RecordFollowsItsFiles) {
  const Report report = diff_pair(edit + "pick 1 2 >'root/a,\"b'; wheel_records; zipball >$out");
  EXPECT_TRUE(is_different(report, {"text"}, "retries = 3 → retries = 12"));
  EXPECT_THAT(report.lines("consequences"), HasSubstr("RECORD: follows a,\"b, settings.conf"));
  EXPECT_TRUE(
      is_different(diff_pair("[ $side = a ] || echo new >root/new; wheel_records; zipball >$out"), {"member-added"}));
}

TEST_F(Wheel, AStaleHashIsAFindingWhetherOrNotItChanged) {
  EXPECT_TRUE(is_different(diff_pair(edit + "wheel_records; plain_files; zipball >$out"), {"manifest-mismatch"},
                           "in B: settings.conf"));
  EXPECT_TRUE(is_different(diff_pair("wheel_records\n" + edit + "zipball >$out"), {"manifest-mismatch", "text"},
                           "in B: settings.conf"));
}

TEST_F(Wheel, ItsRecordsPairAcrossVersions) {
  EXPECT_TRUE(is_different(diff_pair("wheel_records $(pick 1.0 1.1rc1); zipball >$out"), {"member-renamed", "text"},
                           "METADATA: line 2"));
  EXPECT_TRUE(is_equivalent(diff_pair("generator=$(pick 'maker 1' 'maker 2') wheel_records; zipball >$out"),
                            {"toolchain-version"}));
}

TEST_F(Conda, ThePayloadIsOpenedAcrossBuildStrings) {
  const std::string pack = "build=$(pick h1234567_0 habcdef0_1); conda_records; condaball >$out";
  EXPECT_TRUE(is_equivalent(diff_pair(pack), {"package-metadata"}, "h1234567_0"));
  const Report report = diff_pair(edit + "ln -s settings.conf root/link; " + pack);
  EXPECT_TRUE(is_different(report, {"package-metadata", "text"}, "pkg-demo-1.0-h1234567_0.tar.zst/settings.conf"));
  EXPECT_THAT(report.lines("consequences"), HasSubstr("paths.json: follows link, settings.conf"));
}

TEST_F(Conda, DependenciesAreSubstantiveAndTheRecipeIsNot) {
  EXPECT_TRUE(is_different(diff_pair("depends=$(pick zlib 'zlib openssl') conda_records; condaball >$out"), {"text"},
                           "adds \"openssl\""));
  const std::string recipe =
      "conda_records; mkdir root/info/recipe; pick 1 2 >root/info/recipe/meta.yaml; pick 1 2 >root/info/recipe/$(pick "
      "x y)\n";
  EXPECT_TRUE(is_equivalent(diff_pair(recipe + "condaball >$out"), {"package-metadata"}));
  EXPECT_TRUE(is_equivalent(diff_pair(recipe + "tarball . | bzip2 >$out"), {"package-metadata"}));
  EXPECT_TRUE(is_different(
      diff_pair("mkdir -p root/info/recipe; pick 1 2 >root/info/recipe/meta.yaml; tarball . >$out"), {"text"}));
}

TEST_F(Conda, WhatOnlyPretendsToBeARecordIsSubstantive) {
  EXPECT_TRUE(is_different(
      diff_pair(
          "conda_records; pick 1 2 >root/x; tarball -P --transform='s,^x,info/recipe/../../bin/tool,' info x >$out"),
      {"text"}));
  EXPECT_TRUE(is_different(
      diff_pair("conda_records; ln -s ../docs root/info/test; pick 1 2 >root/docs/x; tarball info info/test/x >$out"),
      {"text"}));
  EXPECT_TRUE(is_different(diff_pair("d=$(pick /usr/sbin /tmp/other); prefix=$d/_placehold; echo \"$prefix $d/helper\" "
                                     ">root/run; conda_records; condaball >$out"),
                           {"text"}));
}

TEST_F(Conda, TheRecordedPrefixProvesABuildPathAndNothingElse) {
  const std::string prefix =
      "prefix=/builds/demo_$(pick 111 222)/env_placehold_placehold; echo \"prefix=$prefix\" >root/demo.pc\n";
  EXPECT_TRUE(is_equivalent(diff_pair(prefix + "conda_records; condaball >$out"), {"build-path"}, "demo.pc"));
  EXPECT_TRUE(
      is_different(diff_pair(prefix + "echo $prefix/$(pick lib lib64) >>root/demo.pc; conda_records; condaball >$out"),
                   {"build-path", "text"}));
  EXPECT_TRUE(is_different(diff_pair(prefix + "prefix= conda_records; condaball >$out"), {"text"}));
}

TEST_F(Conda, AFileThatChangedUnderItsHashIsFoundThoughTheRecordsAreEqual) {
  EXPECT_TRUE(is_different(diff_pair("conda_records\n" + edit + "condaball >$out"), {"manifest-mismatch", "text"},
                           "paths.json"));
}

TEST_F(Conda, ALicenceMayLieInEitherTarball) {
  const std::string pack =
      "conda_records; mkdir root/info/licenses; echo $text >root/info/licenses/LICENSE; condaball >$out\n"
      "[ $side = a ] && exit; tarball --exclude=info/licenses info | zstd -q >outer/root/info-demo-1.0-0.tar.zst\n"
      "tarball --exclude='./info/*.json' . | zstd -q >outer/root/pkg-demo-1.0-0.tar.zst; cd outer; zipball -0 >$out";
  EXPECT_TRUE(is_equivalent(diff_pair("text=MIT; " + pack), {"package-metadata"}, "other tarball"));
  EXPECT_EQ(diff_pair("text=$(pick MIT GPL); " + pack).verdict(), "different");
}

TEST_F(Deb, Md5sumsFollowOrAreStale) {
  const Report report = diff_pair(edit + "deb_records \"Installed-Size: $(pick 10 11)\"; debball >$out");
  EXPECT_TRUE(is_different(report, {"text"}, "data.tar.xz/settings.conf"));
  EXPECT_THAT(report.lines("consequences"), HasSubstr("md5sums: follows settings.conf"));
  EXPECT_TRUE(is_different(diff_pair(edit + "deb_records; plain_files; debball >$out"), {"manifest-mismatch"}));
}

TEST_F(Deb, ItsPartsPairAcrossCompressors) {
  EXPECT_TRUE(is_equivalent(diff_pair("deb_records; debball -Z$(pick xz zstd) >$out"), {"compression"}, "xz → zstd"));
}

TEST_F(Deb, DependenciesAndScriptsAreNeverIncidental) {
  EXPECT_TRUE(is_different(diff_pair("deb_records \"Depends: libc6$(pick '' ', libssl3')\"; debball >$out"), {"text"},
                           "libssl3"));
  EXPECT_TRUE(is_different(diff_pair("deb_records; echo \"# generated 2024-01-0$(pick 1 2) 10:00:00\" "
                                     ">root/DEBIAN/postinst; chmod +x root/DEBIAN/postinst; debball >$out"),
                           {"text"}, "postinst"));
}

TEST_F(Rpm, FilesAreComparedWithWhatTheHeaderSaysOfThem) {
  EXPECT_TRUE(is_different(diff_pair(edit + "printf '%s\\n' %files /opt/demo | rpmball >$out"), {"text"},
                           "opt/demo/settings.conf: line 1"));
  EXPECT_TRUE(is_different(diff_pair("printf '%s\\n' %files /opt/demo \"%attr(4755,$(pick root games),root) "
                                     "/opt/demo/numbers.txt\" | rpmball >$out"),
                           {"file-mode"}, "user root → games"));
}

TEST_F(Rpm, ScriptsAreSubstantiveAndTheBuildHostIsNot) {
  EXPECT_TRUE(is_different(diff_pair("printf '%s\\n' %post \"echo $(pick 1 2)\" %files /opt/demo | rpmball >$out"),
                           {"text"}, "%post echo 1 → echo 2"));
  EXPECT_TRUE(
      is_equivalent(diff_pair("printf '%s\\n' %files /opt/demo | rpmball -D \"_buildhost $(pick here there)\" >$out"),
                    {"package-metadata"}, "here → there"));
  EXPECT_TRUE(is_equivalent(
      diff_pair("printf '%s\\n' %files /opt/demo | rpmball -D \"_binary_payload $(pick w1.gzdio w2.xzdio)\" >$out"),
      {"compression"}));
}

TEST_F(Image, LayersPairThoughEveryHashChanges) {
  const std::string layers = "tarball docs >base.tar; tarball $flags settings.conf >top.tar\n";
  for (const std::string layout : {"oci_image base.tar top.tar", "docker_image top.tar"}) {
    SCOPED_TRACE(layout);
    const std::string pack = layers + layout + "; tarball . >$out";
    EXPECT_TRUE(is_different(diff_pair(edit + pack), {"text"}, "/settings.conf: line 1"));
    EXPECT_TRUE(is_equivalent(diff_pair("flags=--mtime=@$(pick 1 2); " + pack), {"archive-mtime"}));
  }
}

TEST_F(Image, ItsConfigIsReadByKey) {
  const std::string pack = " oci_image layer.tar; tarball . >$out";
  EXPECT_TRUE(is_equivalent(diff_pair("tarball . >layer.tar; created=2024-01-0$(pick 1 2)T00:00:00Z" + pack),
                            {"embedded-timestamp"}));
  EXPECT_TRUE(is_different(diff_pair("tarball . >layer.tar; command=$(pick sh bash)" + pack), {"text"}, "config.Cmd"));
}

TEST_F(Image, OtherJsonBesideItIsPlainText) {
  EXPECT_TRUE(is_different(
      diff_pair(
          R"(tarball . >layer.tar; oci_image layer.tar; echo "{\"container\": \"$side\"}" >root/app.json; tarball . >$out)"),
      {"text"}));
}

TEST_F(Image, SwappedLayersAndABlobThatIsNotItsHashAreSubstantive) {
  const std::string layers = "tarball docs >1.tar; tarball numbers.txt >2.tar\n";
  EXPECT_EQ(diff_pair(layers + "oci_image $(pick '1.tar 2.tar' '2.tar 1.tar'); tarball . >$out").verdict(),
            "different");
  EXPECT_TRUE(is_different(diff_pair(layers + "oci_image 2.tar; overwrite root/blobs/sha256/$(ls -S root/blobs/sha256 "
                                              "| sed -n 1p) 4 $(pick '\\0' '\\1'); tarball . >$out"),
                           {"gzip-mtime", "manifest-mismatch"}));
}

TEST_F(Changes, ItBringsInTheFilesThatItLists) {
  const std::string list =
      "deb_records; mkdir $out; debball >$out/demo.deb; cd $out; echo \"Build-Date: $(pick 1 2)\" | debian_listing "
      "demo.deb >demo.changes";
  build_pair(edit + list);
  const Report report = diff("a/demo.changes b/demo.changes");
  EXPECT_TRUE(is_different(report, {"package-metadata", "text"}, "demo.deb/data.tar.xz/settings.conf"));
  EXPECT_THAT(report.lines("consequences"), HasSubstr("demo.changes: follows demo.deb"));

  sh("sed -i 's/$/\\r/; 1s/^/\\xef\\xbb\\xbf/' a/demo.changes b/demo.changes");
  EXPECT_EQ(diff("a/demo.changes b/demo.changes").lines(), report.lines());

  sh("cp a/demo.changes b/");
  EXPECT_TRUE(is_different(diff("a/demo.changes b/demo.changes"), {"manifest-mismatch", "text"}));
}

TEST_F(Changes, FilesElsewhereAreNotRead) {
  build_pair(
      "mkdir -p $out/in; cd $out; pick secret1 secret2 >outside; cd in; ln -s ../outside link; debian_listing "
      "../outside link >list");
  const Report report = diff("a/in/list b/in/list");
  EXPECT_TRUE(is_incomplete(report, "not in the folder: ../outside, link"));
  EXPECT_THAT(report.json.spelled(), Not(HasSubstr("secret")));
}

TEST_F(Changes, ABuildinfoProvesItsBuildPath) {
  build_pair(
      "p=/build/$(pick one second); mkdir $out; cd $out; echo \"dir=$p/src\" >paths; echo \"Build-Path: $p\" | "
      "debian_listing paths >demo.buildinfo");
  EXPECT_TRUE(
      is_equivalent(diff("a/demo.buildinfo b/demo.buildinfo"), {"build-path"}, "at paths: /build/one → /build/second"));
}

}  // namespace
}  // namespace binsmith::test
