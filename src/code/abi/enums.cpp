#include "abi/details.h"
#include "base/error.h"
#include "base/text.h"

namespace binsmith::abi {

using namespace dwarf;

namespace {

struct Enumerator {
  Bytes name;
  uint64_t bits = 0;  // Compilers differ in whether they extend the sign.
  std::string value;
};

std::vector<Enumerator> enumerators_of(const Compound& type, uint64_t size) {
  const uint64_t mask = size == 0 || size >= 8 ? UINT64_MAX : (uint64_t{1} << 8 * size) - 1;
  std::vector<Enumerator> enumerators;
  std::unordered_set<Bytes> names;
  for (const Entry& child : type.entry.children()) {
    if (child.tag() != Tag::enumerator || !names.insert(child.text(At::name)).second) continue;
    const Value value = child.find(At::const_value).value_or(Value{});
    const bool is_signed = value.form == sdata || value.form == implicit_const;
    enumerators.push_back(
        {child.text(At::name), value.number & mask,
         is_signed ? std::to_string(static_cast<int64_t>(value.number)) : std::to_string(value.number)});
  }
  return enumerators;
}

// As COLOR_COUNT, which is meant to grow.
bool is_end_marker(Bytes name) {
  const std::string lower = lower_case(name);
  return std::ranges::any_of(split(lower, "_"), [](std::string_view word) {
    return is_among(word, {"last", "max", "count", "num", "end", "sentinel"});
  });
}

}  // namespace

Details compare_enums(const CompoundPair& pair) {
  const uint64_t size = std::max(pair.before->size, pair.after->size);
  const std::vector<Enumerator> before = enumerators_of(*pair.before, size);
  const std::vector<Enumerator> after = enumerators_of(*pair.after, size);
  std::unordered_map<Bytes, const Enumerator*> unpaired;
  for (const Enumerator& now : after) unpaired.emplace(now.name, &now);

  Details details;
  std::multimap<uint64_t, const Enumerator*> gone;
  for (const Enumerator& old : before) {
    const auto found = unpaired.extract(old.name);
    if (!found) {
      gone.emplace(old.bits, &old);
    } else if (const Enumerator& now = *found.mapped(); now.bits != old.bits) {
      const bool only_grew =
          &old == &before.back() && &now == &after.back() && now.bits > old.bits && is_end_marker(old.name);
      details.push_back({fmt::format("{} {} → {}", old.name, old.value, now.value), !only_grew, only_grew});
    }
  }
  for (const Enumerator& now : after) {
    if (!unpaired.contains(now.name)) continue;
    const auto old = gone.extract(now.bits);
    details.push_back({old ? fmt::format("{} renamed to {}", old.mapped()->name, now.name)
                           : fmt::format("{} = {} added", now.name, now.value)});
  }
  for (const auto& [bits, old] : gone) details.push_back({fmt::format("{} removed", old->name), true});
  return details;
}

}  // namespace binsmith::abi
