#include "trace/calls/names.h"

#include <mutex>

#include "base/text.h"

namespace binsmith::trace {

void Names::read_list() const {
  static std::mutex reading;
  const std::scoped_lock lock(reading);
  if (is_read_) return;
  for (const std::string_view item : split(list, " ")) {
    auto [name, digits] = cut(item, '=');
    const bool is_negative = digits.starts_with('-'), is_hex = digits.starts_with("0x");
    digits.remove_prefix(is_hex ? 2 : is_negative ? 1 : 0);
    const uint64_t value = parse_number(digits, is_hex ? 16 : 10).value();
    entries_.push_back({narrow(static_cast<int64_t>(is_negative ? -value : value)), name});
  }
  is_read_.store(true, std::memory_order_release);
}

std::string_view Names::find(int64_t value) const {
  const std::span<const Entry> all = entries();
  const uint64_t wanted = narrow(value);
  if (wanted < all.size() && all[wanted].value == wanted) return all[wanted].name;  // Most sets count from zero.
  for (const Entry& entry : all) {
    if (entry.value == wanted) return entry.name;
  }
  return {};
}

}  // namespace binsmith::trace
