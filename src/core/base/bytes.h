#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <string>
#include <string_view>
#include <utility>

namespace binsmith {

// A view of raw bytes. It is a string_view because parsers mostly search, slice and compare.
using Bytes = std::string_view;

inline constexpr uint64_t KiB = 1024;
inline constexpr uint64_t MiB = 1024 * KiB;
inline constexpr uint64_t GiB = 1024 * MiB;

// Bytes that keep their storage alive, be it memory or a mapped file. Copies and slices share it.
class Blob {
 public:
  Blob() = default;
  Blob(std::shared_ptr<const void> owner, Bytes bytes) : owner_(std::move(owner)), bytes_(bytes) {}
  explicit Blob(std::string bytes) {
    auto owner = std::make_shared<const std::string>(std::move(bytes));
    bytes_ = *owner;
    owner_ = std::move(owner);
  }

  Bytes bytes() const { return bytes_; }
  size_t size() const { return bytes_.size(); }

  // `part` must lie within this blob.
  Blob slice(Bytes part) const { return {owner_, part}; }

 private:
  std::shared_ptr<const void> owner_;
  Bytes bytes_;
};

bool all_zero(Bytes bytes);
size_t common_prefix(Bytes a, Bytes b);
size_t common_suffix(Bytes a, Bytes b);

// A fixed-width field up to its terminator.
inline Bytes until_nul(Bytes field) { return field.substr(0, field.find('\0')); }

// Like substr, but empty when `offset` is past the end.
inline Bytes clamped(Bytes bytes, uint64_t offset, uint64_t size = Bytes::npos) {
  return offset < bytes.size() ? bytes.substr(offset, size) : Bytes();
}

// For C interfaces that take unsigned bytes.
inline const uint8_t* unsigned_data(Bytes bytes) { return reinterpret_cast<const uint8_t*>(bytes.data()); }

}  // namespace binsmith
