// Fat binaries laid out as nvcc lays them out, for tests that run without it.
#pragma once

#include <string>
#include <vector>

#include "cuda/fatbin.h"

namespace binsmith::test {

struct SampleKernel {
  std::string name;
  std::string code = "instructions....";
  std::string constants = "constant";
  std::string attributes{"\3\x1b\xff\0", 4};
};

struct SampleCubin {
  std::vector<SampleKernel> kernels;
  uint32_t architecture = 90;
  std::string release = "13.0.88";
  std::string options = "-m 64 ";
  std::string variables = "variable";

  std::string bytes() const;
};

// Each kernel's code is the one line of its body.
std::string sample_ptx(const std::vector<SampleKernel>& kernels);

std::string sample_entry(uint16_t kind, uint32_t architecture, const std::string& content,
                         cuda::Packing packing = cuda::Packing::plain);
std::string sample_container(const std::string& entries);

// A container with a cubin and PTX for the same kernels.
std::string sample_unit(const SampleCubin& cubin, cuda::Packing packing = cuda::Packing::plain);

// The mangled name of (anonymous namespace)::fill in h.cu.
std::string anonymous_kernel(const std::string& pid);

}  // namespace binsmith::test
