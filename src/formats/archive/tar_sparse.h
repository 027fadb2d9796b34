#pragma once

#include "archive/tar_header.h"
#include "base/budget.h"

namespace binsmith::archive {

// Whether the entry stores only the parts of a file that are not holes, in any of GNU's four ways.
bool is_sparse(const TarEntry& entry);

// The whole file. Its holes count as unpacked bytes.
Blob expand_sparse(const TarEntry& entry, Bytes stored, Budget& budget);

}  // namespace binsmith::archive
