// The kernel often packs records of varying size into one buffer: folder entries, control messages, netlink.
#pragma once

#include <algorithm>
#include <cstring>
#include <optional>
#include <string_view>

namespace binsmith::trace {

// What `bytes` is too short for is zero.
template <typename T>
T load(std::string_view bytes) {
  T value{};
  if (!bytes.empty()) std::memcpy(&value, bytes.data(), std::min(sizeof value, bytes.size()));
  return value;
}

class Records {
 public:
  template <typename Header>
  struct Record {
    Header header;
    std::string_view body;
  };

  Records(std::string_view bytes, size_t alignment) : rest_(bytes), alignment_(alignment) {}

  // `length` is the field that gives the size of header and body together. It ends at a length that cannot be true.
  template <typename Header, typename Length>
  std::optional<Record<Header>> next(Length Header::* length) {
    const auto header = load<Header>(rest_);
    const size_t size = header.*length;
    if (size < sizeof header || size > rest_.size()) return std::nullopt;
    const std::string_view body = rest_.substr(sizeof header, size - sizeof header);
    rest_.remove_prefix(std::min(rest_.size(), (size + alignment_ - 1) / alignment_ * alignment_));
    return Record<Header>{header, body};
  }

  std::string_view rest() const { return rest_; }

 private:
  std::string_view rest_;
  size_t alignment_;
};

}  // namespace binsmith::trace
