// Appends the fields of little-endian binary formats.
#pragma once

#include <bit>
#include <cstdint>
#include <cstring>
#include <string>
#include <type_traits>

namespace binsmith {

template <typename T>
  requires std::is_trivially_copyable_v<T>
void append_raw(std::string& out, const T& value) {
  static_assert(std::endian::native == std::endian::little);
  out.append(reinterpret_cast<const char*>(&value), sizeof value);
}

template <typename T>
void store_raw(char* at, const T& value) {
  std::memcpy(at, &value, sizeof value);
}

template <typename T>
T load_raw(const char* at) {
  T value;
  std::memcpy(&value, at, sizeof value);
  return value;
}

inline uint64_t aligned_up(uint64_t value, uint64_t alignment) {
  return (value + alignment - 1) / alignment * alignment;
}

inline void append_leb128(std::string& out, uint64_t value) {
  for (; value >= 0x80; value >>= 7) out += static_cast<char>(value | 0x80);
  out += static_cast<char>(value);
}

inline void append_signed_leb128(std::string& out, int64_t value) {
  for (; value < -0x40 || value >= 0x40; value >>= 7) out += static_cast<char>(value | 0x80);
  out += static_cast<char>(value & 0x7f);
}

}  // namespace binsmith
