#include <gmock/gmock.h>

#include <random>

#include "diff/kinds/cuda/fatbin.h"
#include "formats/cuda/samples.h"

namespace binsmith::test {
namespace {

using cuda::Entry;
using cuda::Packing;
using diff::Difference;
using testing::HasSubstr;
using testing::StartsWith;

Difference compared(const std::string& a, const std::string& b, bool wants_detail = false) {
  const diff::Options options{.wants_detail = wants_detail};
  diff::Job job(options, {});
  Difference result;
  const auto compare = diff::is_fatbin(a) ? diff::compare_fatbins : diff::compare_cubins;
  diff::attempt(result, [&] { compare({.job = &job}, {a, b}, result); });
  return result;
}

// A line for each finding, then one for each function.
std::string said(const std::string& a, const std::string& b) {
  const Difference result = compared(a, b);
  std::string text;
  for (const diff::Finding& finding : result.findings)
    text += fmt::format("{}: {}\n", info(finding.cause).name, finding.summary);
  for (const Difference& node : result.details) {
    const diff::FunctionChange& function = *node.function;
    text += fmt::format("{}{} {}@{}\n", function.addresses.a ? "A" : "", function.addresses.b ? "B" : "", function.name,
                        function.architecture);
  }
  return text;
}

std::string ptx_unit(const std::string& text) { return sample_container(sample_entry(Entry::ptx, 90, text + '\0')); }

TEST(FatbinDiff, NamesTheKernelThatChanged) {
  const std::string other = sample_unit({{{"third"}, {"fourth"}}}, Packing::zstd);
  const std::string a = other + sample_unit({{{"_Z3addPf"}, {"_Z5scalePf", "times 3"}}}, Packing::lz4);
  const std::string b = other + sample_unit({{{"_Z3addPf"}, {"_Z5scalePf", "times 5"}}}, Packing::lz4);
  EXPECT_EQ(said(a, b),
            "device-code: 1 of 4 kernels changed: scale (sm_90, compute_90)\nAB scale@sm_90\nAB scale@compute_90\n");
  const Difference result = compared(a, b, true);
  ASSERT_EQ(result.details.size(), 2U);
  EXPECT_THAT(result.details[0].unified_diff, HasSubstr("+00000000: 7469 6d65 7320 35"));
  EXPECT_THAT(result.details[1].unified_diff, HasSubstr("-times 3;\n+times 5;\n"));
}

TEST(FatbinDiff, AttributesConstantsAndVariablesAreDeviceCode) {
  const std::string a = SampleCubin{{{"k"}}}.bytes();
  const std::string changed = "device-code: 1 of 1 kernel changed: k (sm_90)\nAB k@sm_90\n";
  EXPECT_EQ(said(a, SampleCubin{{{.name = "k", .constants = "Constant"}}}.bytes()), changed);
  EXPECT_EQ(said(a, SampleCubin{{{.name = "k", .attributes = "\3\x1b\x20\1"}}}.bytes()), changed);
  EXPECT_EQ(said(a, SampleCubin{.kernels = {{"k"}}, .variables = "Variable"}.bytes()),
            "device-code: section .nv.global.init differs (sm_90)\n");
}

TEST(FatbinDiff, ANewKernelLeavesItsNeighboursUnchanged) {
  EXPECT_EQ(said(sample_unit({{{"x"}, {"y"}}}), sample_unit({{{"new"}, {"x"}, {"y"}}})),
            "device-code: 1 of 3 kernels added: new (sm_90, compute_90)\nB new@sm_90\nB new@compute_90\n");
}

TEST(FatbinDiff, UnitsPairByTheirKernels) {
  const std::string x = sample_unit({{{"x"}}});
  const std::string y = sample_unit({{{"y"}}});
  const std::string new_y = sample_unit({{{"y", "other"}}});
  EXPECT_THAT(
      said(x + y, new_y),
      StartsWith("device-code: 1 of 2 kernels changed: y (sm_90, compute_90); 1 removed: x (sm_90, compute_90);"));
  EXPECT_THAT(
      said(y, x + new_y),
      StartsWith("device-code: 1 of 2 kernels changed: y (sm_90, compute_90); 1 added: x (sm_90, compute_90);"));
  EXPECT_EQ(said(x + y, y + x), "device-code: the entries are in another order\n");
  EXPECT_THAT(said(x, x + sample_unit({{{"x"}}, 100})), HasSubstr("added: x (sm_100, compute_100)"));
}

TEST(FatbinDiff, CompressionAloneIsIncidental) {
  const SampleCubin cubin{{{"k"}}};
  EXPECT_EQ(said(sample_unit(cubin), sample_unit(cubin, Packing::zstd)), "compression: uncompressed → zstd\n");
  EXPECT_EQ(said(sample_unit(cubin, Packing::lz4), sample_unit(cubin, Packing::zstd)), "compression: LZ4 → zstd\n");
}

TEST(FatbinDiff, AToolsVersionIsIncidentalButItsOptionsAreNot) {
  const std::string a = sample_unit({{{"k"}}});
  EXPECT_EQ(said(a, sample_unit({.kernels = {{"k"}}, .release = "13.0.100001"})),
            "toolchain-version: ptxas 13.0.88 → 13.0.100001\n");
  EXPECT_THAT(said(a, sample_unit({.kernels = {{"k"}}, .options = "-m 64 -O0"})), StartsWith("compiler-flags: ptxas"));
  EXPECT_THAT(said(a, sample_unit({.kernels = {{"k"}}, .release = "13.0.88 and more"})), StartsWith("device-code"));

  const std::string ptx = ptx_unit("//\n// Based on NVVM 7.0.1\n.version 8.0\n");
  EXPECT_EQ(said(ptx, ptx_unit("//\n// Based on NVVM 20.0.0\n.version 8.0\n")),
            "toolchain-version: Based on NVVM 7.0.1 → Based on NVVM 20.0.0\n");
  EXPECT_THAT(said(ptx, ptx_unit("//\n// Based on NVVM 20.0.0\n.version 9.0\n")), StartsWith("device-code"));
}

TEST(FatbinDiff, MadeUpNamesAreIncidentalWhateverTheirLength) {
  EXPECT_EQ(
      said(sample_unit({{{anonymous_kernel("9")}, {"k"}}}), sample_unit({{{anonymous_kernel("4194304")}, {"k"}}})),
      "nvcc-random-name: the id in _GLOBAL__N_ and _INTERNAL names _8e60defb_4_h_cu_52ca0840_9 → "
      "_8e60defb_4_h_cu_52ca0840_4194304\n");
  EXPECT_EQ(said(ptx_unit(".file 1 \"tmpxft_0000179f_00000000-6_k.ii\""),
                 ptx_unit(".file 1 \"tmpxft_000017a0_00000000-6_k.ii\"")),
            "nvcc-temp-name: tmpxft_0000179f_00000000 → tmpxft_000017a0_00000000\n");
}

TEST(FatbinDiff, ANameThatChangesInOneEntryAloneIsSubstantive) {
  const auto unit = [](const std::string& pid) {
    return sample_container(sample_entry(Entry::cubin, 90, SampleCubin{{{anonymous_kernel("10")}}}.bytes()) +
                            sample_entry(Entry::ptx, 90, sample_ptx({{anonymous_kernel(pid)}})));
  };
  EXPECT_THAT(said(unit("10"), unit("11")), HasSubstr("has several counterparts"));
}

TEST(FatbinDiff, NoFlippedBitHidesBehindAnIncidentalCause) {
  const SampleCubin renamed{.kernels = {{anonymous_kernel("123456")}, {"k"}}, .release = "13.0.100"};
  const std::string b = sample_unit(renamed);
  const auto is_digit_of_version = [&](size_t at) {
    return at >= b.find("Cuda compilation") && at < b.find(renamed.options) && std::isdigit(b[at]) != 0;
  };
  std::mt19937 random(1);
  for (const std::string& a :
       {sample_unit(renamed, Packing::lz4), sample_unit({{{anonymous_kernel("9")}, {"k"}}}, Packing::zstd)}) {
    ASSERT_FALSE(compared(a, b).has_substantive_reason({}));
    for (size_t at = 0; at < b.size(); ++at) {
      std::string flipped = b;
      const auto bit = random() % 8;
      flipped[at] = static_cast<char>(b[at] ^ (1 << bit));
      EXPECT_TRUE(is_digit_of_version(at) || compared(a, flipped).has_substantive_reason({})) << at << " bit " << bit;
    }
  }
}

TEST(FatbinDiff, DamageToCompressedEntriesIsAlwaysReported) {
  std::mt19937 random(1);
  for (const Packing packing : {Packing::lz4, Packing::zstd}) {
    const std::string a = sample_unit({{{"k"}}}, packing);
    for (size_t at = 0; at < a.size(); ++at) {
      std::string flipped = a;
      flipped[at] = static_cast<char>(a[at] ^ (1 << random() % 8));
      EXPECT_TRUE(compared(a, flipped, true).has_reason()) << at;
      EXPECT_TRUE(compared(a, a.substr(0, at)).has_substantive_reason({})) << at;
    }
  }
}

}  // namespace
}  // namespace binsmith::test
