#include <gmock/gmock.h>

#include "base/error.h"
#include "cuda/nvcc_names.h"
#include "cuda/overview.h"
#include "cuda/ptx.h"
#include "formats/cuda/samples.h"

namespace binsmith::test {
namespace {

using cuda::Entry;
using cuda::Packing;
using testing::ElementsAre;
using testing::HasSubstr;

std::string error_reading(const std::string& bytes, const Limits& limits = {}) {
  Budget budget(limits);
  try {
    for (const Entry& entry : cuda::read_fatbin(bytes, budget).entries) cuda::unpack(entry, budget);
  } catch (const Error& error) {
    return error.what();
  }
  return "";
}

TEST(FatbinReader, UnpacksEachKindOfEntry) {
  const SampleCubin cubin{{{"k"}}};
  for (const Packing packing : {Packing::plain, Packing::lz4, Packing::zstd}) {
    const std::string bytes = sample_unit(cubin, packing) + std::string(8, '\0') + sample_unit(cubin, packing);
    Budget budget;
    const cuda::Fatbin fatbin = cuda::read_fatbin(bytes, budget);
    ASSERT_EQ(fatbin.entries.size(), 4U);
    EXPECT_THAT(fatbin.zeros_after, ElementsAre(8, 0));
    EXPECT_EQ(fatbin.entries[2].architecture, "sm_90");
    EXPECT_EQ(fatbin.entries[3].architecture, "compute_90");
    EXPECT_EQ(fatbin.entries[3].container, 1U);
    EXPECT_EQ(cuda::unpack(fatbin.entries[2], budget).bytes(), cubin.bytes());
  }
}

TEST(FatbinReader, NamesWhatIsDamaged) {
  const std::string good = sample_unit({{{"k"}}}, Packing::lz4);
  const auto with = [&](size_t at, char value) { return std::string(good).replace(at, 1, 1, value); };
  EXPECT_THAT(error_reading(good.substr(0, 100)), HasSubstr("fat binary container at offset 0x10: truncated"));
  EXPECT_THAT(error_reading(good + "more"), HasSubstr("magic number"));
  EXPECT_THAT(error_reading(with(16 + 4, 8)), HasSubstr("header is too short"));
  EXPECT_THAT(error_reading(with(16 + 18, 1)), HasSubstr("compressed size exceeds"));
  EXPECT_THAT(error_reading(with(16 + 58, 1)), HasSubstr("entry at offset 0x10: its LZ4 data is damaged"));
  EXPECT_THAT(error_reading(with(16 + 60, 1)), HasSubstr("--max-unpack-ratio"));
  EXPECT_THAT(error_reading(good, {.unpacked_size = 100}), HasSubstr("--max-unpacked-size"));
}

TEST(FatbinReader, ListsKernelsByArchitecture) {
  // The sample's one section of data stands in for a host file's.
  const std::string fatbin =
      sample_unit({{{"b"}}, 100}, Packing::zstd) + sample_unit({{{"b"}}}) + sample_unit({{{"a"}}});
  std::string host = SampleCubin{.variables = fatbin}.bytes();
  host.replace(host.find(".nv.global.init"), 11, std::string(".nv_fatbin") + '\0');
  host[offsetof(Elf64_Ehdr, e_machine)] = EM_X86_64;
  Budget budget;
  const auto listed = [&](const std::string& file) {
    std::string text;
    for (const cuda::DeviceCode& code : cuda::device_code_of(elf::File(file), budget)) {
      text += code.architecture + (code.is_ptx ? " PTX" : "");
      for (const std::string& kernel : code.kernels) text += " " + kernel;
      text += "; ";
    }
    return text;
  };
  EXPECT_EQ(listed(host), "sm_90 a b; sm_100 b; compute_90 PTX a b; compute_100 PTX b; ");
  EXPECT_EQ(listed(SampleCubin{{{"k"}}, 80}.bytes()), "sm_80 k; ");
}

TEST(Ptx, FunctionsAreDefinitionsWithTheirInnerBlocks) {
  const auto functions = cuda::ptx_functions(
      ".extern .func f\n()\n;\n.func (.param .b32 r) g\n()\n;\n.global .b8 t[1] = {1};\n"
      ".weak .func (.param .b32 r) g()\n{\n{\ncall f;\n}\n}\n.entry k()\n{\nret;\n}");
  ASSERT_EQ(functions.size(), 2U);
  EXPECT_EQ(functions[0].text, ".weak .func (.param .b32 r) g()\n{\n{\ncall f;\n}\n}\n");
  EXPECT_FALSE(functions[0].is_kernel);
  EXPECT_EQ(functions[1].name, "k");
  EXPECT_TRUE(functions[1].is_kernel);
}

TEST(NvccNames, EveryFormLosesItsIdAndKeepsTrueLengths) {
  const auto forms = [](const std::string& id) {
    const std::string space = fmt::format("{}_GLOBAL__N_{}", id.size() + 11, id);
    const std::string stub = fmt::format("__device_stub__ZN{}4fillEPi", space);
    return fmt::format("{0}{1}_ZN{2}4fillEPi _Z{3}{4}Pi __nv_static_{5}_{0}__ZN{6}_INTERNAL{0}{2}3tabE __fatbinwrap{0}",
                       id, '\0', space, stub.size(), stub, id.size(), id.size() + 9);
  };
  for (const char* id :
       {"_8e60defb_4_h_cu_52ca0840_7", "_1bcda18b_4_h_cu_eb5dd148_4194304", "_8e60defb_4_h_cu_00003039"})
    EXPECT_EQ(cuda::without_random_names(forms(id)), forms("_00000000_4_h_cu_00000000")) << id;
  EXPECT_EQ(cuda::without_temp_names("tmpxft_000046bd_00000000-6_h.cudafe1.cpp"),
            "tmpxft_00000000_00000000-6_h.cudafe1.cpp");
}

TEST(NvccNames, LookAlikesStay) {
  for (const char* text :
       {"_ZN12_GLOBAL__N_14fillEPi", "key_8e60defb_4_h_cu_52ca0840", "_8e60defb_5_h_cu_52ca0840",
        "_ZN50_GLOBAL__N__8e60defb_4_h_cu_52ca0840_181164fillEPi", "_8e60defb_4_h_cu_52ca0840_x",
        "x_25__8e60defb_4_h_cu_00003039_st", "_8e60defb_4_h_", "tmpxft_000046bd", "tmpxft_settings_00000000"})
    EXPECT_EQ(cuda::without_nvcc_names(text), text);
}

}  // namespace
}  // namespace binsmith::test
