#pragma once

#include "cuda/fatbin.h"
#include "diff/difference.h"
#include "diff/scope.h"

namespace binsmith::diff {

using cuda::is_fatbin;

// Compares two differing runs of CUDA fat binary containers, such as two .nv_fatbin sections, by architecture and
// kernel. `out` gets at least one reason. Throws a FormatError if either cannot be read.
void compare_fatbins(const Scope& scope, Both<Bytes> bytes, Difference& out);

inline void compare_fatbin_files(const Scope& scope, const Both<Blob>& files, Difference& out) {
  compare_fatbins(scope, files.map(&Blob::bytes), out);
}

// The same for two differing cubins: ELF files for machine 190.
void compare_cubins(const Scope& scope, Both<Bytes> bytes, Difference& out);

}  // namespace binsmith::diff
