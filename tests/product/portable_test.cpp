// The portable program, the packages that are made of it, and the scripts of the GitHub Action and of a release.
#include "base/text.h"
#include "support/workspace.h"

namespace binsmith::test {
namespace {

class Portable : public Workspace {
 protected:
  void SetUp() override {
    if (run(R"(test -x "$programs/portable/binsmith")").status != 0)
      GTEST_SKIP() << "this build has no portable program";
  }

  // Defines `inside`, which runs a program with ./root for its root, and `alone`, which runs binsmith there.
  static constexpr const char* in_an_empty_root = R"sh(
    mkdir -p root/tmp && cp "$programs/portable/binsmith" root
    enter=("$(PATH=$PATH:/usr/sbin command -v chroot)")
    [ "$(id -u)" = 0 ] || enter=("$(command -v unshare)" --map-root-user "${enter[@]}")
    inside() { env -i "${enter[@]}" root "$@"; }
    alone() { inside /binsmith "$@"; }
  )sh";

  bool can_change_root() const { return run("[ $(id -u) = 0 ] || unshare --map-root-user true").status == 0; }
};

TEST_F(Portable, IsStaticAndSmall) {
  EXPECT_THAT(sh("readelf -ld $programs/portable/binsmith"), Not(testing::ContainsRegex("INTERP|NEEDED")));
  EXPECT_LT(parse_number(trim(sh("wc -c <$programs/portable/binsmith"))).value(), 30'000'000U);
  EXPECT_EQ(sh("$programs/portable/binsmith --help"), sh("binsmith --help"));
}

TEST_F(Portable, ReportsEveryFormatInAnEmptyRootAsTheUsualBuildDoes) {
  if (!can_change_root()) GTEST_SKIP() << "this user cannot have a root of its own";
  sh(std::string(in_an_empty_root) + R"sh(
    mkdir -p root/{a,b}
    $project/fuzz/make-seeds root/a formats
    mkdir files && echo one >files/bücher-本
    pack() { for format in 7zip iso9660 xar; do LC_ALL=C.UTF-8 bsdtar -C files --format $format -cf $1/names.$format .; done; }
    pack root/a
    cp -a root/a/. root/b
    for seed in root/b/*/*; do printf x >>$seed; done
    echo two >files/bücher-本 && pack root/b
    alone diff a b --json - >portable.json || [ $? = 1 ]
    (cd root && binsmith diff a b --json - >../usual.json || [ $? = 1 ])
  )sh");
  EXPECT_EQ(read("portable.json"), read("usual.json"));
  EXPECT_EQ(sh(R"(jq -r '.findings[] | select(.cause == "text") | .path | join("/")' portable.json | grep ^names)"),
            "names.7zip/bücher-本\nnames.iso9660/bücher-本\nnames.xar/bücher-本\n");
}

TEST_F(Portable, RunsTheOtherCommandsInAnEmptyRoot) {
  if (!can_change_root()) GTEST_SKIP() << "this user cannot have a root of its own";
  EXPECT_THAT(sh(std::string(in_an_empty_root) + R"sh(
    echo 'int twice(int n) { return 2 * n; } int main(int n) { return twice(n) - 2; }' | gcc -g -static -xc - -o root/app
    echo 'execve("./büro", ["./büro"], 0x7ffc) = -1 ENOENT (No such file or directory)
+++ exited with 127 +++' | iconv -f UTF-8 -t UTF-16 >root/log
    alone inspect app --function twice | grep -c . >/dev/null
    alone instrument app -o counting >/dev/null && inside /counting
    alone profile show app counting.profile --top 1000 | grep -o ' twice$'
    alone optimize app -o fast --profile counting.profile >/dev/null && inside /fast
    alone trace -o calls /app && grep -o '^exit_group(0)' root/calls
    alone explain --log log
  )sh"),
              testing::MatchesRegex(" twice\nexit_group\\(0\\)\n.*büro.*"));
}

TEST_F(Portable, HasTheNoticeOfEachLibrary) {
  const std::string notices = sh("cat $programs/portable/NOTICES");
  for (const char* source : {"Zydis", "glibc", "elfutils", "libseccomp", "nettle", "libarchive", "libxml2", "fmtlib",
                             "llvm-toolchain-19", "/usr/share/common-licenses/LGPL-2.1"})
    EXPECT_THAT(notices, HasSubstr(std::string("\n===== ") + source + " =====\n"));
}

TEST_F(Portable, EachPackageNeedsNothingAndHoldsTheProgram) {
  EXPECT_EQ(sh(R"sh(
    $project/packaging/make-packages $programs made >/dev/null
    dpkg-deb -f made/*.deb Depends Pre-Depends
    rpm -qpR --dbpath $PWD/db made/*.rpm | grep -v '^rpmlib(' || true
    mkdir deb rpm tar
    dpkg-deb -x made/*.deb deb
    bsdtar -C rpm -xf made/*.rpm
    tar -C tar --strip-components=1 -xf made/*.tar.gz
    python -m pip install -q --no-index --root-user-action=ignore --root wheel --prefix /usr made/*.whl
    for prefix in deb/usr rpm/usr tar "$(dirname "$(find wheel -name bin)")"; do
      [ -z "$(readelf -l $prefix/bin/binsmith | grep INTERP)" ]
      $prefix/bin/binsmith diff <(echo 1) <(echo 2) | head -n 1 || true
      find $prefix -name NOTICES -printf '%f\n'
    done | uniq -c | sort | uniq -c | awk '{ print $1, $3 }'
    ls {deb/usr,rpm/usr,tar}/{share/man/man1/binsmith-diff.1,include/binsmith/jit.h,lib/pkgconfig/binsmith-jit.pc} | wc -l
  )sh"),
            "4 NOTICES\n4 different:\n9\n");
}

class GitHub : public Workspace {
 protected:
  Outcome compare(const std::string& settings) const {
    return run(": >summary; : >output; GITHUB_STEP_SUMMARY=summary GITHUB_OUTPUT=output " + settings +
               " $project/packaging/action/compare");
  }
};

TEST_F(GitHub, TheActionWritesTheVerdictAndFailsAsAsked) {
  sh("plain_files; tarball . >-a; tarball --mtime=@5 . >later; echo more >>root/docs/README; tarball . >edited");
  EXPECT_EQ(compare("A=-a B=-a FAIL_ON=any").status, 0);
  EXPECT_EQ(read("output"), "verdict=identical\n");
  EXPECT_EQ(compare("A=-a B=later FAIL_ON=any").status, 1);
  EXPECT_EQ(compare("A=-a B=later FAIL_ON=substantive HTML=page").status, 0);
  EXPECT_EQ(read("output"), "verdict=equivalent\n");
  EXPECT_THAT(read("summary"), HasSubstr("### archive-mtime"));
  EXPECT_THAT(read("page"), HasSubstr("<html"));
  EXPECT_EQ(compare("A=-a B=edited FAIL_ON=substantive").status, 1);
  EXPECT_EQ(compare("A=-a B=edited FAIL_ON=never").status, 0);
  EXPECT_EQ(read("output"), "verdict=different\n");
  EXPECT_EQ(compare("A=-a B=edited FAIL_ON=any OPTIONS=$'--exclude\\r\\n*README\\n'").status, 0);
  EXPECT_EQ(compare("A=-a B=absent FAIL_ON=never").status, 2);
  EXPECT_THAT(read("summary"), HasSubstr("could not compare"));
  EXPECT_THAT(compare("A=-a B=later FAIL_ON=any OPTIONS=--markdown=mine").err, HasSubstr("--markdown"));
  EXPECT_EQ(compare("A=-a B=later FAIL_ON=sometimes").status, 2);
}

TEST_F(GitHub, TheSummaryFitsAndTheLogGivesNoOrders) {
  sh("seq 200000 >a; seq -f '::error::%g' 200000 >b");
  const Outcome outcome = compare("A=a B=b FAIL_ON=never");
  EXPECT_THAT(outcome.out, testing::MatchesRegex("::stop-commands::[0-9a-f]{32}\n.*\n::[0-9a-f]{32}::\n"));
  EXPECT_LT(read("summary").size(), MiB);
  EXPECT_THAT(read("summary"), testing::AllOf(HasSubstr("### text"), HasSubstr("too many to list")));
}

TEST_F(GitHub, TheActionInstallsWhatAReleaseHoldsIfItsSumIsRight) {
  sh(R"sh(
    name=binsmith-1.2-linux-$(uname -m)
    mkdir -p $name/bin made/linux-64 tools
    echo 'echo released' | install /dev/stdin $name/bin/binsmith
    tar -czf made/$name.tar.gz $name
    touch made/binsmith_1.2_amd64.deb made/binsmith-1.1-old.whl made/linux-64/binsmith-1.2-linux_64.conda
    $project/packaging/collect-release v1.2 made release
    echo "[ \$3 = v1.2 ] && cp $PWD/release/{$name.tar.gz,SHA256SUMS} ." | install /dev/stdin tools/gh
    sed -i '1i #!/bin/bash' tools/gh
  )sh");
  EXPECT_EQ(sh("ls release | grep -v tar.gz"), "SHA256SUMS\nbinsmith-1.2-linux_64.conda\nbinsmith_1.2_amd64.deb\n");
  EXPECT_THAT(run("$project/packaging/collect-release v1.3 made other").err, HasSubstr("no packages of version 1.3"));
  const std::string install =
      ": >path; PATH=$PWD/tools:/usr/bin:/bin RUNNER_TEMP=$PWD GITHUB_PATH=$PWD/path REPOSITORY=a/b VERSION=v1.2 "
      "$project/packaging/action/install";
  if (run("PATH=/usr/bin:/bin command -v binsmith").status == 0) GTEST_SKIP() << "binsmith is installed already";
  EXPECT_EQ(sh(install + "; $(<path)/binsmith"), "released\n");
  sh("printf x >>$(echo release/*.tar.gz)");
  EXPECT_NE(run(install).status, 0);
  EXPECT_EQ(read("path"), "");
}

}  // namespace
}  // namespace binsmith::test
