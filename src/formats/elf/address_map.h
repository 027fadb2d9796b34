// The section in which `binsmith optimize` records where each stretch of new code came from.
#pragma once

#include <optional>

#include "elf/file.h"

namespace binsmith::elf {

inline constexpr std::string_view new_code_section = ".binsmith.text";
inline constexpr std::string_view address_map_section = ".binsmith.map";

// The original's .gnu_debuglink. That file describes only the old code, so it serves us but would mislead a debugger.
inline constexpr std::string_view old_debug_link_section = ".binsmith.old_debuglink";

struct MovedCode {
  uint64_t address = 0;
  uint32_t size = 0;
  bool is_verbatim = false;  // Byte for byte from `origin` on. Otherwise all of it stands for that one address.
  uint64_t origin = 0;
};

// A version byte, and for each stretch three LEB128 numbers: the gap since the last, twice its size plus one if
// verbatim, and its origin less the last one's, signed.
class AddressMapWriter {
 public:
  // In the order of addresses.
  void add(const MovedCode& code);
  const std::string& bytes() const { return bytes_; }

 private:
  std::string bytes_ = "\1";
  MovedCode last_;
};

class AddressMap {
 public:
  // Empty if the file has none. Throws a FormatError if it is damaged.
  explicit AddressMap(const File& file);

  std::optional<uint64_t> origin_of(uint64_t address) const;

 private:
  std::vector<MovedCode> stretches_;
};

}  // namespace binsmith::elf
