#include "trace/calls/names.h"

#include "base/text.h"

namespace binsmith::trace {

Names::Names(Kind kind, std::string_view unknown, std::initializer_list<int64_t> values, std::string_view spelling)
    : kind(kind), unknown(unknown) {
  entries.reserve(values.size());
  for (const int64_t value : values) {
    const auto [name, rest] = cut(spelling, ',');
    entries.push_back({narrow(value), trim(name)});
    spelling = rest;
  }
}

Names Names::with_field(uint64_t mask, const Names& choices) && {
  field_mask = mask;
  field = &choices;
  return std::move(*this);
}

std::string_view Names::find(int64_t value) const {
  for (const Entry& entry : entries) {
    if (entry.value == narrow(value)) return entry.name;
  }
  return {};
}

}  // namespace binsmith::trace
