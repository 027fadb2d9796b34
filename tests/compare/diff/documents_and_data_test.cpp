// Android's formats, documents, pictures and databases.
#include <fmt/core.h>

#include "support/workspace.h"

namespace binsmith::test {
namespace {

class Documents : public Workspace {
 protected:
  Report diff_databases(const std::string& a, const std::string& b) const {
    write("script.a", a);
    write("script.b", b);
    return diff_pair("{ echo 'pragma synchronous=off;'; cat ../script.$side; } | sqlite3 $out >/dev/null");
  }
};

TEST_F(Documents, ADexIsComparedByMethodThoughItsStringsAreRenumbered) {
  const Report report = diff_pair(R"sh(dex_file $out <<END
.method static home()Ljava/lang/String;
.registers 1
const-string v0, "$(pick zulu alpha).example"
return-object v0
.end method
.method static steady(I)I
.registers 3
const-string v0, "middle"
invoke-virtual {v0}, Ljava/lang/String;->length()I
move-result v0
mul-int/lit8 v0, v0, -3
packed-switch p0, :cases
:end
return v0
:cases
.packed-switch 1
:end
.end packed-switch
.end method
END)sh");
  EXPECT_TRUE(is_different(report, {"string"}, R"("zulu.example" → "alpha.example", in demo.Meter.home)"));
  EXPECT_THAT(sh("binsmith inspect a --function steady"), HasSubstr("mul-int/lit8 v0, v0, -3"));
}

TEST_F(Documents, AnAndroidPackageHasItsManifestItsResourcesAndItsSigner) {
  const Report report = diff_pair("android_package $out $(pick one two) $(pick Hallo Servus)");
  EXPECT_THAT(report.lines(), HasSubstr("manifest/@revision one → two"));
  EXPECT_THAT(report.lines(), HasSubstr("string/greeting (de) Hallo → Servus"));
  EXPECT_TRUE(is_different(diff_pair(R"sh(android_package plain.apk one Hallo
    openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN=$side -keyout key -out certificate 2>/dev/null
    openssl pkcs8 -topk8 -nocrypt -outform DER -in key -out key.pk8
    apksigner -JXX:TieredStopAtLevel=1 sign --min-sdk-version 24 --v1-signing-enabled false --key key.pk8 --cert certificate --out $out plain.apk)sh"),
                           {"signature"}, "certificate of the v2 signature"));
}

TEST_F(Documents, APdfIsItsWordsAndItsObjects) {
  const std::string dated = "export SOURCE_DATE_EPOCH=$(pick 1700000000 1735712345); ";
  EXPECT_TRUE(is_equivalent(diff_pair(dated + "pdf_of Tides >$out"), {"embedded-timestamp"}));
  EXPECT_TRUE(is_equivalent(diff_pair(dated + "pdf_of Tides >plain; qpdf --object-streams=generate plain $out"),
                            {"embedded-timestamp"}));
  EXPECT_TRUE(is_different(diff_pair("pdf_of \"Pay $(pick forty ninety) crowns\" >$out"), {"text"},
                           "page 1 Pay forty crowns → Pay ninety crowns"));
  // Neither shows in the text.
  EXPECT_EQ(diff_pair(dated + "pdf_of Tides -sPAPERSIZE=$(pick a4 a5) >$out").verdict(), "different");
  EXPECT_EQ(diff_pair(dated + "{ pdf_of Tides; pick '' '9 0 obj (more) endobj'; } >$out").verdict(), "different");
  EXPECT_EQ(diff_pair(dated + "{ pdf_of Tides; echo '9 0 obj <</V <</ByteRange [0 1]>>>> endobj'; } >$out").verdict(),
            "different");
  // The offset of an object is wrong.
  build_pair(dated + R"(pdf_of Tides | sed "0,/^0\(.* 00000 n\)/s//$(pick 0 1)\1/" >$out)");
  EXPECT_EQ(diff("a b").verdict(), "different");
}

TEST_F(Documents, APdfThatUnpacksToGigabytesIsRefused) {
  build_pair(
      R"sh(python -c 'import sys, zlib; sys.stdout.buffer.write(b"%PDF-1.4\n1 0 obj <</Filter/FlateDecode>> stream\n"
    + zlib.compress(bytes(100 << 20), 6) + b"\nendstream endobj startxref 0 %" + sys.argv[1].encode())' $side >$out)sh");
  EXPECT_TRUE(is_incomplete(diff("a b"), "times its size"));
}

TEST_F(Documents, ALineOfOnlySpacesCanBeTheOneThatChanged) {
  EXPECT_TRUE(is_different(diff_pair(R"sh({ printf '<doc>'; for n in {1..40} "$(pick ' ' ebb)"; do
    printf '<tide height="%s" unit="metre"/>' "$n"; done; printf '</doc>'; } >$out)sh"),
                           {"text"}, "→ ebb"));
}

TEST_F(Documents, XmlOnOneLineGoesByElement) {
  const auto paragraphs = [&](const std::string& more) {
    return diff_pair("{ printf '<doc><body>'; for n in {1..40}; do printf '<p style=\"plain\">%s</p>' $n; done; " +
                     more + "; printf '</body></doc>'; } >$out");
  };
  EXPECT_TRUE(is_different(paragraphs("pick '' '<p>A new one</p>'"), {"text"}, "doc/body/p adds A new one"));
  EXPECT_EQ(paragraphs(R"(pick '<i a="1" b="2"/>' '<i b="2" a="1"/>')").suspects(), Causes{"unsorted"});
  const auto dated = [&](const std::string& root) {
    return diff_pair(fmt::format(
        "echo \"<{0}><dcterms:created>202$(pick 4 5)-01-01T10:00:00Z</dcterms:created></{0}>\" >$out", root));
  };
  EXPECT_TRUE(is_equivalent(dated("cp:coreProperties"), {"embedded-timestamp"}));
  EXPECT_EQ(dated("invoice").verdict(), "different");
  EXPECT_EQ(diff_pair(R"sh(mkdir root/META-INF; echo '<signed/>' >root/META-INF/documentsignatures.xml
    echo "<office:document-meta><dc:date>202$(pick 4 5)-01-01</dc:date></office:document-meta>" >root/meta.xml; zipball >$out)sh")
                .verdict(),
            "different");
}

TEST_F(Documents, ADatabaseIsItsRows) {
  const std::string table =
      "create table ports(id integer primary key, name text, depth real); create index by_name on ports(name);";
  const std::string rows =
      "insert into ports select value, 'port' || value, 1.5 from generate_series(1, 2000); "
      "insert into ports values(5000, hex(zeroblob(9000)), -2);";
  EXPECT_TRUE(is_different(diff_databases(table + rows, table + rows + "update ports set depth = 7.25 where id = 900;"),
                           {"data"}, "table ports (900, 'port900', 1.5) → (900, 'port900', 7.25)"));
  EXPECT_TRUE(is_equivalent(diff_databases(table + rows, "begin;" + table + rows + "commit;"), {"encoding"}));
  const Report deleted =
      diff_databases(table, "pragma secure_delete=off;" + table +
                                "insert into ports values(1, 'a secret', 0); delete from ports where id = 1;");
  EXPECT_EQ(deleted.verdict(), "different");
  EXPECT_EQ(deleted.suspects(), Causes{"leftover"});
  EXPECT_EQ(diff_databases(table, table + "pragma user_version=2;").verdict(), "different");
  EXPECT_THAT(
      diff_databases("create table t(a); insert into t values(NULL);", "create table t(a); insert into t values(1);")
          .lines(),
      HasSubstr("(NULL) → (1)"));
  EXPECT_TRUE(is_different(
      diff_pair(
          R"sh(sqlite3 root/x.db "create table t(a); $(pick '' 'pragma user_version=0')"; echo pages >root/x.db-wal; tarball . >$out)sh"),
      {"data", "encoding"}, "x.db changed under its journal"));
}

TEST_F(Documents, PicturesProfilesAndIndexesNameTheirParts) {
  EXPECT_TRUE(is_different(diff_pair("jpeg_of $(pick First Second) >$out"), {"text"}, "comment First → Second"));
  EXPECT_TRUE(is_different(diff_pair("gif_of $(pick Early Later) >$out"), {"text"}, "comment Early → Later"));
  EXPECT_TRUE(is_equivalent(
      diff_pair(R"sh(cp /usr/share/color/icc/ghostscript/sgray.icc $out; overwrite $out 26 "\0\\$(pick 1 2)")sh"),
      {"embedded-timestamp"}));
  const std::string index = "cd root; git init -q; git add .; git update-index --index-version 4; cp .git/index $out";
  EXPECT_THAT(diff_pair("pick 1 2 >root/docs/README; " + index).lines(), HasSubstr("data at : docs/README "));
}

TEST_F(Documents, AnAsarsHashesMustFollowItsFiles) {
  EXPECT_TRUE(is_different(diff_pair("cd root; pick old new >main.js; asar main.js settings.conf >$out"), {"text"},
                           "main.js: line 1: old → new"));
  sh("cp a b; overwrite b $(offset_of b old) odd");
  EXPECT_TRUE(diff("a b").causes().contains("manifest-mismatch"));
}

class StoredReports : public Workspace {};

TEST_F(StoredReports, AreWrittenAgainAsTheyWere) {
  build_pair(R"sh(echo "int f(int n) { return n * $(pick 3 7); }" >f.c; gcc -O1 -shared f.c -o root/f.so
    echo "built on $(pick 2024-01-01 2025-02-02)" >root/docs/README; tarball --mtime=@$(pick 1 2) . >$out)sh");
  EXPECT_EQ(run("binsmith diff a b --json 1.json --text 1.txt --html 1.html").status, 1);
  EXPECT_EQ(run("binsmith diff --load-existing-diff - --json 2.json --text 2.txt --html-dir pages <1.json").status, 1);
  for (const auto& [first, second] :
       {std::pair{"1.json", "2.json"}, {"1.txt", "2.txt"}, {"1.html", "pages/index.html"}})
    EXPECT_EQ(read(first), read(second)) << first;
  EXPECT_THAT(
      run("binsmith diff --load-existing-diff $project/tests/samples/diff-pair-1.json --restructured-text -").out,
      HasSubstr("Every difference\n---"));
  EXPECT_THAT(run("jq '.findings = []' 1.json | binsmith diff --load-existing-diff -").err,
              HasSubstr("do not bear out"));
  EXPECT_THAT(run("head -c 99 1.json >cut.json; binsmith diff --load-existing-diff cut.json").err,
              HasSubstr("cut.json: it is not JSON"));
}

TEST_F(StoredReports, DiffoscopesOtherOptionsDoTheirWork) {
  sh("mkdir a b; seq 900 >a/old-name; seq 901 >b/new-name; echo 1 >a/same; echo 2 >b/same; touch -d @1 a/* b/*");
  EXPECT_TRUE(diff("a b --fuzzy-threshold 110 --exclude-command '^readelf' --use-dbgsym no")
                  .causes()
                  .contains("member-renamed"));
  EXPECT_TRUE(diff("a b --fuzzy-threshold 0").causes().contains("member-removed"));
  EXPECT_THAT(run("binsmith diff a b --difftool 'diff -r'").out, HasSubstr("< 1\n---\n> 2\n"));
  EXPECT_THAT(run("binsmith diff a b --status-fd 2").err, HasSubstr(R"("msg": "different")"));
}

}  // namespace
}  // namespace binsmith::test
