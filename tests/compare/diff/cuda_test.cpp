// What the real nvcc writes. It takes seconds a file, so the finer points are tested in device_code_test.cpp.
#include <fmt/core.h>

#include "support/workspace.h"

namespace binsmith::test {
namespace {

class Cuda : public Workspace {
 protected:
  void SetUp() override {
    if (run("command -v nvcc").status != 0) GTEST_SKIP() << "nvcc is not on the path";
    write("kernels.cu",
          "__global__ void scale(float* x) { *x *= FACTOR; }\n"
          "__global__ void add(float* x) { *x += 1; }\n");
    write("hidden.cu",
          "namespace {\n"
          "__global__ void fill(int* x) { *x = 7; }\n"
          "struct Starter { Starter() { fill<<<1, 1>>>(nullptr); } } starter;\n"
          "}\n");
  }

  Report diff_libraries(const std::string& both, const std::string& only_a = "", const std::string& only_b = "") const {
    for (const auto& [name, flags] : {std::pair("a", only_a), std::pair("b", only_b)}) {
      sh(
          fmt::format("nvcc -c -arch=sm_80 -Xcompiler -fPIC -o device.o {} {}\n"
                      "gcc -shared -Wl,--build-id device.o -o {}",
                      both, flags, name));
    }
    return diff("a b");
  }
};

TEST_F(Cuda, AChangedKernelIsNamedWithItsArchitectures) {
  EXPECT_TRUE(is_different(diff_libraries("kernels.cu --objdir-as-tempdir", "-DFACTOR=3", "-DFACTOR=5"),
                           {"device-code"}, "1 of 2 kernels changed: scale (sm_80, compute_80)"));
}

TEST_F(Cuda, CompressionIsIncidental) {
  EXPECT_TRUE(is_equivalent(
      diff_libraries("kernels.cu -DFACTOR=3 --objdir-as-tempdir", "--no-compress", "-Xfatbin=-compress-all"),
      {"compression"}, ".nv_fatbin"));
}

TEST_F(Cuda, TemporaryNamesAreIncidental) {
  EXPECT_TRUE(is_equivalent(diff_libraries("kernels.cu -DFACTOR=3"), {"nvcc-temp-name"}, "tmpxft_"));
}

TEST_F(Cuda, RandomNamesAreIncidentalIfHostAndDeviceAgree) {
  EXPECT_TRUE(is_equivalent(diff_libraries("hidden.cu --objdir-as-tempdir"), {"nvcc-random-name"}, "_GLOBAL__N_"));

  // The first mention is the host's, which then asks for a kernel that the device code does not have.
  std::string bytes = read("b");
  char& digit = bytes.at(bytes.find("_GLOBAL__N__") + 12);
  digit = digit == '0' ? '1' : '0';
  write("b", bytes);
  EXPECT_TRUE(is_different(diff("a b"), {"device-code", "nvcc-random-name"}, "do not agree"));
}

TEST_F(Cuda, ARandomNameOfAnotherLengthIsIncidentalInABareFatBinary) {
  sh("build() { nvcc --fatbin -arch=sm_90 -rdc=true --objdir-as-tempdir hidden.cu \"$@\"; }\n"
     "build -o out.fatbin; mv out.fatbin a; build --frandom-seed=1 -o out.fatbin; mv out.fatbin b");
  EXPECT_TRUE(is_equivalent(diff("a b"), {"nvcc-random-name"}, "_GLOBAL__N_"));
}

}  // namespace
}  // namespace binsmith::test
