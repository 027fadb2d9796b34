// Damage and limits.
#include <fmt/core.h>

#include "support/workspace.h"

namespace binsmith::test {
namespace {

using Damage = Workspace;

class InputLimits : public Workspace {
 protected:
  // Under a cap on processor time and, where no sanitizer needs terabytes of addresses, on memory.
  Report capped_diff(const std::string& options = "") const {
#ifdef BINSMITH_SANITIZED
    const Outcome outcome = run("ulimit -t 200; binsmith diff a b --json - " + options);
#else
    const Outcome outcome = run("ulimit -t 60 -v 2000000; binsmith diff a b -j 2 --json - " + options);
#endif
    return {outcome.status, parse_json(outcome.out).value_or(Json())};
  }
};

const std::string early_change = "pick 1 2 >root/aaa; seq 100000 >root/middle; echo last >root/zzz\n";

TEST_F(Damage, WhatComesBeforeATruncationIsStillCompared) {
  for (const std::string pack : {"tarball .", "tarball . | gzip -n", "tarball . | xz -0", "zipball",
                                 "settle; (cd root; zip -qX - aaa middle zzz | cat)", "cpioball -H newc",
                                 "ar rcD x.a root/{aaa,middle,zzz}; cat x.a", "deb_records; debball -Zgzip"}) {
    SCOPED_TRACE(pack);
    const Report report = diff_pair(early_change + "(" + pack +
                                    ") >$out; [ $side = a ] || truncate -s $(($(stat -c %s $out) * 3 / 4)) $out");
    EXPECT_TRUE(is_incomplete(report, "in B: truncated"));
    EXPECT_THAT(report.lines(), HasSubstr("aaa: line 1: 1 → 2"));
    EXPECT_FALSE(report.causes().contains("member-removed"));
  }
}

TEST_F(Damage, ADamagedMemberIsNamedAndTheRestIsCompared) {
  const std::string late_change = "pick 1 2 >root/zzz\n";
  for (const auto& [pack, mention] :
       {std::pair("zipball >$out; [ $side = a ] || overwrite $out 900 xxxx", "damaged at numbers.txt: in B"),
        {"tarball . >$out; [ $side = a ] || overwrite $out $(offset_of $out ./numbers.txt) x", "after ./docs/README"},
        {"seq 999 | gzip -n >root/m.gz; [ $side = a ] || truncate -s 99 root/m.gz; tarball . >$out",
         "damaged at m.gz: in B"},
        {"cp /bin/sh root/sh; [ $side = a ] || truncate -s 999 root/sh; tarball . >$out",
         "damaged at sh: in B: ELF"}}) {
    const Report report = diff_pair(late_change + pack);
    EXPECT_TRUE(is_incomplete(report, mention));
    EXPECT_THAT(report.lines(), HasSubstr("text at zzz")) << pack;
  }
}

TEST_F(Damage, AnIncompleteComparisonNeverPasses) {
  build_pair("tarball . | gzip -n >$out; [ $side = a ] || truncate -s -4 $out");
  EXPECT_TRUE(is_incomplete(diff("a b --fail-on substantive"), "truncated"));
  EXPECT_THAT(run("binsmith diff a b").out, HasSubstr("incomplete"));
}

TEST_F(InputLimits, ATimeOutGivesAPartialReport) {
  EXPECT_TRUE(is_incomplete(diff_pair("pick 1 2 >root/x; tarball . | gzip >$out", "--timeout 0"), "--timeout"));
  // Two folders may be equal for all that is known.
  EXPECT_EQ(diff_pair("mv root $out", "--timeout 0").status, 2);
}

TEST_F(InputLimits, NestingStopsAtFifty) {
  const auto nest = [&](const std::string& pack, int depth) {
    build_pair(fmt::format("pick 1 2 >x; for n in $(seq {}); do {} >y; mv y x; done; mv x $out", depth, pack));
    return capped_diff();
  };
  for (const std::string pack : {"gzip -nc x", "tar --mtime=@1 -cf - x | gzip -n"}) {
    EXPECT_TRUE(is_different(nest(pack, 50), {"text"})) << pack;
    EXPECT_TRUE(is_incomplete(nest(pack, 52), "--max-container-depth")) << pack;
  }
}

TEST_F(InputLimits, ABombIsRefusedAndItsNeighboursAreCompared) {
  // 512 GiB, as 8,192 frames.
  build_pair(
      "head -c 64M /dev/zero | zstd -q >z; for n in $(seq 13); do cat z z >y; mv y z; done\n"
      "(pick 1 2 | zstd -q; cat z) >root/bomb; pick 1 2 | gzip -n >root/small; tarball . >$out");
  const Report report = capped_diff("--max-unpack-ratio 50");
  EXPECT_TRUE(is_incomplete(report, "not-compared at bomb: in A: a stream of"));
  EXPECT_THAT(report.lines(), HasSubstr("text at small"));
}

TEST_F(InputLimits, ANestedBombIsRefusedThoughEachStreamIsModest) {
  build_pair(
      "(pick 1 2; head -c 32M /dev/zero) | zstd -q >x\n"
      "for level in 1 2 3; do rm -r root; mkdir root; for n in $(seq 30); do cp x root/$n; done; tarball . | zstd -q "
      ">x; done; mv x $out");
  EXPECT_TRUE(is_incomplete(capped_diff(), "--max-unpack-ratio"));
}

TEST_F(InputLimits, ZipMembersMayNotShareTheirData) {
  build_pair(R"(python - $side $out <<'END'
import sys, zipfile
with zipfile.ZipFile(sys.argv[2], "w", zipfile.ZIP_DEFLATED) as out:
    out.writestr("x", sys.argv[1] * 1000)
    out.filelist *= 1000
END)");
  EXPECT_TRUE(is_incomplete(capped_diff(), "zip bomb"));
}

TEST_F(InputLimits, LongNamesAndManyLinksTakeLinearTime) {
  build_pair(R"(python - $side $out <<'END'
import io, sys, tarfile
is_a = sys.argv[1] == "a"
with tarfile.open(sys.argv[2], "w") as out:
    out.addfile(tarfile.TarInfo(("v1.0" if is_a else "v1.1") + "/d" * 500000))
    for number in sorted(range(3000), reverse=is_a):
        out.addfile(tarfile.TarInfo("d/" * 2000 + str(number)))
    big = tarfile.TarInfo("big")
    big.size = 20 << 20
    out.addfile(big, io.BytesIO(bytes(big.size - 1) + sys.argv[1].encode()))
    for number in range(20000):
        link = tarfile.TarInfo(f"link{number}")
        link.type, link.linkname = tarfile.LNKTYPE, "big"
        out.addfile(link)
END)");
  EXPECT_TRUE(is_different(capped_diff(), {"data", "member-order", "member-renamed"}));
}

TEST_F(InputLimits, SizeAndMemberCountsHaveTheirOptions) {
  build_pair("pick 1 2 >root/x; tarball . | gzip -n >$out");
  EXPECT_TRUE(is_incomplete(capped_diff("--max-members 5"), "over 5 members (--max-members)"));
  EXPECT_TRUE(is_different(capped_diff("--max-members 6"), {"text"}));
  EXPECT_TRUE(is_incomplete(capped_diff("--max-unpacked-size 4K"), "over 4 KiB (--max-unpacked-size)"));
}

#ifndef BINSMITH_SANITIZED
TEST_F(InputLimits, FewerThreadsAndWorkersDoWhereNotAllCanStart) {
  build_pair("for n in $(seq 200); do pick 1 2 >root/$n; done; settle; mv root $out");
  const std::string report = run("binsmith diff a b -j 1 --text -").out;
  // No stack fits under the second, as it is larger than the address space.
  for (const std::string limits : {"-s 8192 -v 400000", "-s 1000000000000"})
    EXPECT_EQ(run("ulimit " + limits + "; binsmith diff a b -j 128 --progress --text -").out, report) << limits;
  EXPECT_THAT(run("ulimit -n 16; binsmith diff --each a b -j 128 --out-dir reports").out,
              testing::ContainsRegex("different +200 "));
}
#endif

TEST_F(InputLimits, LargeContentSpillsToDiskAndStaysOutOfMemory) {
  build_pair("(head -c 600M /dev/zero; pick 1 2) | zstd -q -1 >$out");
  EXPECT_TRUE(is_different(diff("a b"), {"data"}, "offset 0x25800000"));
  EXPECT_THAT(run("TMPDIR=$PWD/nowhere binsmith diff a b").out, HasSubstr("cannot write a temporary file"));
#ifndef BINSMITH_SANITIZED
  run("command time -q -f %M -o peak binsmith diff a b");
  EXPECT_LT(std::stol(read("peak")), 1024 * 1024);
#endif
}

}  // namespace
}  // namespace binsmith::test
