// The processors that Mach-O files and universal binaries name by a type and a subtype.
#pragma once

#include <algorithm>
#include <array>
#include <cstdint>
#include <optional>
#include <string_view>

namespace binsmith {

struct AppleProcessor {
  uint32_t type = 0;
  std::optional<uint8_t> subtype;  // Empty for any other.
  std::string_view name;           // As lipo has it. Empty if that depends on a subtype which we do not know.
  std::string_view machine;        // As LLVM has it.
};

inline AppleProcessor apple_processor(uint32_t type, uint32_t subtype) {
  constexpr auto processors = std::to_array<AppleProcessor>({
      {7, {}, "i386", "i386"},
      {0x01000007, 8, "x86_64h", "x86_64"},
      {0x01000007, {}, "x86_64", "x86_64"},
      {12, {}, "", "arm"},
      {0x0100000c, 2, "arm64e", "aarch64"},
      {0x0100000c, {}, "arm64", "aarch64"},
      {18, {}, "ppc", "powerpc"},
  });
  const auto* found = std::ranges::find_if(processors, [&](const AppleProcessor& row) {
    return row.type == type && (!row.subtype || *row.subtype == subtype % 256);
  });
  return found != processors.end() ? *found : AppleProcessor{type, {}, "", "another processor"};
}

}  // namespace binsmith
