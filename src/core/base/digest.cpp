#include "base/digest.h"

#include <fmt/core.h>
#include <nettle/base64.h>
#include <nettle/nettle-meta.h>

#define XXH_INLINE_ALL
#include <xxhash.h>

#include <algorithm>
#include <bit>
#include <cstddef>
#include <vector>

#include "base/text.h"

namespace binsmith {

std::optional<std::string> hex_digest(std::string_view algorithm, Bytes bytes) {
  const nettle_hash* hash = nettle_lookup_hash(std::string(algorithm).c_str());
  if (hash == nullptr) return std::nullopt;
  std::vector<std::max_align_t> state(hash->context_size / sizeof(std::max_align_t) + 1);
  std::string digest(hash->digest_size, '\0');
  hash->init(state.data());
  if (!bytes.empty()) hash->update(state.data(), bytes.size(), unsigned_data(bytes));
  hash->digest(state.data(), digest.size(), reinterpret_cast<uint8_t*>(digest.data()));
  return to_hex(digest);
}

std::string spell_bytes(Bytes bytes) {
  const bool is_text = std::ranges::none_of(bytes, [](uint8_t c) { return c < ' ' || c == 0x7f; }) &&
                       valid_utf8(bytes.substr(0, 16)) == bytes.substr(0, 16);
  const Bytes start = bytes.substr(0, is_text ? 200 : 32);
  std::string text = is_text ? fmt::format("\"{}\"", start) : "0x" + to_hex(start);
  if (start.size() == bytes.size()) return text;
  return fmt::format("{}, {}…, sha256 {}", counted(bytes.size(), "byte"), text,
                     hex_digest("sha256", bytes).value_or(""));
}

std::optional<std::string> from_base64url(std::string_view text) {
  base64_decode_ctx state{};
  base64url_decode_init(&state);
  std::string bytes(BASE64_DECODE_LENGTH(text.size()), '\0');
  size_t size = bytes.size();
  if (base64_decode_update(&state, &size, reinterpret_cast<uint8_t*>(bytes.data()), text.size(), text.data()) == 0) {
    return std::nullopt;
  }
  bytes.resize(size);
  return bytes;
}

uint64_t fast_hash(Bytes bytes) { return XXH3_64bits(bytes.data(), bytes.size()); }

StreamHash::StreamHash() {
  XXH64_state_t state;
  XXH64_reset(&state, 0);
  state_ = std::bit_cast<decltype(state_)>(state);
}

void StreamHash::add(Bytes bytes) {
  auto state = std::bit_cast<XXH64_state_t>(state_);
  XXH64_update(&state, bytes.data(), bytes.size());
  state_ = std::bit_cast<decltype(state_)>(state);
}

uint64_t StreamHash::value() const {
  const auto state = std::bit_cast<XXH64_state_t>(state_);
  return XXH64_digest(&state);
}

}  // namespace binsmith
