#pragma once

#include <vector>

#include "base/bytes.h"

namespace binsmith::cuda {

struct PtxFunction {
  std::string_view name;  // Mangled.
  bool is_kernel = false;
  Bytes text;  // From its first directive to the line of its closing brace.
};

// A payload without its terminator and padding.
Bytes ptx_text(Bytes payload);

// Those that are defined, in order. It follows nvcc's layout of lines, and is no basis for a proof.
std::vector<PtxFunction> ptx_functions(Bytes text);

}  // namespace binsmith::cuda
