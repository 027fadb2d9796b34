// CUDA's fat binary: containers back to back, each with one translation unit's code for several architectures.
// NVIDIA does not document it, so the names are ours. docs/cuda.md has the layout.
#pragma once

#include <string>
#include <vector>

#include "base/budget.h"

namespace binsmith::cuda {

enum class Packing : uint8_t { plain, lz4, zstd };

struct Entry {
  static constexpr uint16_t ptx = 1;
  static constexpr uint16_t cubin = 2;
  static constexpr uint16_t lto = 8;

  size_t container = 0;
  uint64_t offset = 0;
  uint16_t kind = 0;
  std::string architecture;  // "sm_90a", "compute_90" or "lto_90".
  Packing packing = Packing::plain;
  uint64_t unpacked_size = 0;  // Zero if it is plain.
  Bytes options;               // Within the header.
  Bytes source_name;           // Within the header.

  // All of the entry is these three. A plain payload includes its padding, as nothing records where that starts.
  Bytes header;
  Bytes payload;
  Bytes padding;

  Bytes stored() const { return {header.begin(), padding.end()}; }

  // The header, with zeros for what only says how the payload is stored.
  std::string header_without_packing() const;
};

struct Fatbin {
  std::vector<Entry> entries;
  std::vector<uint64_t> zeros_after;  // For each container.
};

bool is_fatbin(Bytes bytes);
bool is_fatbin_section(std::string_view name);
std::string_view packing_name(Packing packing);

// Reads the headers alone. Throws a FormatError unless they account for every byte.
Fatbin read_fatbin(Bytes bytes, Budget& budget);

// A plain payload is not copied, so the result must not outlive the fat binary's bytes.
Blob unpack(const Entry& entry, Budget& budget);

}  // namespace binsmith::cuda
