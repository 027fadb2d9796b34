#pragma once

#include <string>
#include <vector>

#include "base/budget.h"
#include "elf/file.h"

namespace binsmith::cuda {

struct DeviceCode {
  std::string architecture;  // "sm_90", or "compute_90" for PTX.
  bool is_ptx = false;
  std::vector<std::string> kernels;  // Mangled, and sorted.
};

// What a host file's fat binaries or a bare cubin hold, merged by architecture and kind: machine code first, the oldest
// first. Throws a FormatError if any of it is damaged.
std::vector<DeviceCode> device_code_of(const elf::File& file, Budget& budget);

}  // namespace binsmith::cuda
