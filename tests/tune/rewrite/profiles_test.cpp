// The kinds of profile that `optimize` takes.
#include "tune/rewrite/optimizing.h"

namespace binsmith::test {
namespace {

TEST_F(Optimize, TakesBoltsProfilesAndOptions) {
  build();
  const Json ours = optimize_fully();
  sh(R"(binsmith profile export work counting.profile --fdata counts; { printf '\357\273\277'; sed 's/$/\r/' counts; } >saved)");
  for (const std::string file : {"counts", "saved"}) {
    const Json theirs =
        optimize("-data=" + file + " -reorder-blocks=ext-tsp -reorder-functions=cdsort -split-functions -icf=1");
    EXPECT_NEAR(static_cast<double>(after(theirs, "taken_branches")),
                static_cast<double>(after(ours, "taken_branches")), 10);
  }
  EXPECT_THAT(run("binsmith optimize work -o fast -data=counts -use-gnu-stack").err, HasSubstr("needless"));
  EXPECT_EQ(before(optimize("--profile counts --profile counting.profile"), "taken_branches") / 100,
            before(ours, "taken_branches") * 2 / 100);
}

// Made-up records, in the forms that perf prints.
TEST_F(Optimize, TakesSamplesAndBranchRecordsFromPerf) {
  build();
  sh(R"sh(at() { printf %x $((0x550000000000 + 0x$1)); }
    leaf=$(nm work | awk '$3 == "leaf" { print $1 }') step=$(nm work | awk '$3 == "step" { print $1 }')
    call=$(objdump -d work | awk '/call.*<leaf>/ { print substr($1, 1, length($1) - 1) }')
    map="work 7 1.0: PERF_RECORD_MMAP2 7/7: [0x550000001000(0x1000) @ 0x1000 fe:00 1 0]: r-xp /opt/work"
    other="work 7 1.1: 1000 cycles:u: 7f0000001234 puts+0x4 (/lib/libc.so.6)"
    printf '%s\n' "$map" "$other" "work 7 1.2: 1000 cycles:u: $(at $leaf) [unknown] (/opt/work)" >mapped
    printf '%s\n' "$other" "work 7 1.2: 1000 cycles:u: $(at $leaf) leaf+0x0 (/opt/work)" >named
    printf 'work 7 1.2: 1000 cycles:u:\n\t%s leaf+0x0 (/opt/work)\n\t%s step+0x0 (/opt/work)\n\n' $leaf $step >chained
    printf '%s\n' "$map" " $(at $leaf) 0x$(at $call)/0x$(at $leaf)/P/-/-/1 0x7f0000001234/0x$(at $step)/P/-/-/3" >branches
    printf '%s\n' "0 PERF_RECORD_MMAP -1/0: [0xffff0000(0x10) @ 0]: x [kernel]" "$map" "7 $(at $leaf)" >bare
    echo "work 7 1.2: 1000 cycles:u: $(at $leaf) n::hot+0x0 (/opt/work)" | cat named - >unplaced
    printf '%s\n' "$other" >elsewhere)sh");
  for (const std::string file : {"mapped", "named", "chained", "bare"}) {
    optimize("--profile " + file);
    EXPECT_EQ(new_symbols(), "data_start leaf ") << file;
  }
  EXPECT_EQ(optimize("--profile branches")["rewritten"].text, "2");
  expect_refusal("binsmith optimize work -o none --profile elsewhere", "none of its 1 sample");
  expect_refusal("binsmith optimize work -o none --profile unplaced", "--show-mmap-events");
}

TEST_F(Optimize, RefusesAnEmptyForeignOrDamagedProfile) {
  build();
  sh(R"(gcc -O0 work.c -o other && binsmith instrument other -o other.counting && ./other.counting
        binsmith profile export other other.counting.profile --fdata foreign
        : >empty; head -c 200 counting.profile >cut; echo 'no_lbr' >header
        binsmith profile export work counting.profile --fdata - | sed '3s/ 0 [0-9]*$//' >damaged)");
  for (const auto& [file, mention] : {std::pair("other.counting.profile", "another build"),
                                      {"foreign", "another build"},
                                      {"empty", "empty: it is empty"},
                                      {"cut", "truncated"},
                                      {"header", "no code of work"},
                                      {"damaged", "line 3"},
                                      {"work.c", "neither"},
                                      {"work", "neither"}})
    expect_refusal(fmt::format("binsmith optimize work -o none --profile {}", file), mention);
  expect_refusal("binsmith optimize work -o none", "--train");
  sh("test ! -e none");
}

TEST_F(Optimize, FitsTheLastBuildsProfile) {
  for (const std::string strip : {"", "-s"}) {
    SCOPED_TRACE(strip);
    sh("rm -f counting.profile && { test -e first.c || cp work.c first.c; } && cp first.c work.c");
    build(strip);
    sh(R"(mv counting.profile last.profile
      sed -i 's/^ *KEEP int leaf/KEEP int added(int x) { return x * x * sink; }\n&/; s/return leaf(x) + 1/return leaf(x) + sink % 3/' work.c)");
    build(strip);
    const Json fresh = optimize_fully(), fitted = optimize("--profile last.profile");
    EXPECT_GE(std::stoi(fitted["profiles"].items.at(0)["fits_percent"].text), 75);
    EXPECT_EQ(fitted["ran"].text, fresh["ran"].text);
    for (const char* figure : {"taken_branches", "cache_lines"})
      EXPECT_NEAR(static_cast<double>(after(fitted, figure)) / static_cast<double>(after(fresh, figure)), 1, 0.15)
          << figure;
    EXPECT_THAT(sh("binsmith optimize work -o fast --profile last.profile"), HasSubstr("% of it fits this one"));
    expect_refusal("binsmith profile show work last.profile", "another build");
  }
  expect_refusal("binsmith optimize work -o none --profile $project/tests/samples/profile-1", "too old a format");
}

TEST_F(Optimize, ReadsPerfsOwnFile) {
  build();
  const auto record = [&](const std::string& program, const std::string& addresses) {
    sh(fmt::format(
        R"sh(at() {{ nm {0} | awk -v name=$1 '$3 == name {{ last = $1 }} $3 == name && $2 == "W" {{ copy = $1 }} END {{ print copy ? copy : last }}'; }}
      call=$(objdump -d work | awk '/call.*<leaf>/ {{ print substr($1, 1, length($1) - 1) }}')
      python $project/tests/support/perf_data.py $PWD/{0} {1} >perf.data)sh",
        program, addresses));
  };
  record("work", "$(at leaf)");
  // An independent reader agrees that the file says what it is meant to.
  if (run("perf --version").status == 0) {
    EXPECT_THAT(sh("perf script -F ip,sym"), HasSubstr("leaf"));
  }
  optimize("--profile perf.data");
  EXPECT_EQ(new_symbols(), "data_start leaf ");
  record("work", "$(at leaf),$call:$(at leaf),0:$(at step)");
  EXPECT_EQ(optimize("--profile perf.data")["rewritten"].text, "2");

  optimize_fully();
  sh("mv fast serving");
  record("serving", "$(at choose)");
  optimize("--profile perf.data");
  EXPECT_THAT(new_symbols(), testing::AllOf(HasSubstr("choose"), Not(HasSubstr("leaf"))));

  expect_refusal("head -c 200 perf.data >cut; binsmith optimize work -o none --profile cut", "cut: it is cut short");
  record("counting", "$(at leaf)");
  expect_refusal("binsmith optimize work -o none --profile perf.data", "is in a file named work");
}

}  // namespace
}  // namespace binsmith::test
