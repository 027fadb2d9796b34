// Compares the slots of two classes' virtual functions.
//
// A class lists the functions that it overrides along with those that it introduces. Only the latter shape its table:
// an override may come and go freely, and when it moves, the base is to blame.
#include <algorithm>
#include <set>

#include "abi/details.h"
#include "base/error.h"

namespace binsmith::abi {
namespace {

using FunctionPairs = std::vector<std::pair<VirtualFunction, VirtualFunction>>;

// Moves those with equal keys from both lists to `pairs`.
template <typename Key>
void pair_functions(std::vector<VirtualFunction>& before, std::vector<VirtualFunction>& after, FunctionPairs& pairs,
                    Key key_of) {
  std::multimap<decltype(key_of(before.front())), VirtualFunction> unpaired;
  for (const VirtualFunction& now : after) unpaired.emplace(key_of(now), now);
  std::erase_if(before, [&](const VirtualFunction& old) {
    const auto found = unpaired.extract(key_of(old));
    if (found) pairs.emplace_back(old, found.mapped());
    return !found.empty();
  });
  after.clear();
  for (const auto& [key, now] : unpaired) after.push_back(now);
  std::ranges::stable_sort(after, {}, &VirtualFunction::slot);
}

class Inheritance {
 public:
  Inheritance(const Layout& layout, Build& build) {
    const std::optional<std::vector<VirtualFunction>> functions = inherited_functions_of(layout, build);
    is_known_ = functions.has_value();
    if (!functions) return;
    for (const VirtualFunction& function : *functions) {
      slots_.emplace(function.name, function.slot);
      end_ = std::max(end_, function.slot + 1);
    }
  }

  bool is_known() const { return is_known_; }
  uint64_t end() const { return end_; }
  bool has(const VirtualFunction& function) const { return slots_.contains({function.name, function.slot}); }

 private:
  bool is_known_ = false;
  uint64_t end_ = 0;
  std::set<std::pair<Bytes, uint64_t>> slots_;
};

}  // namespace

void compare_virtual_functions(const Layout& before, const Layout& after, const Route& route, Matcher& matcher,
                               Details& details) {
  if (before.has_virtual_destructor != after.has_virtual_destructor && !before.has_bases() && !after.has_bases())
    details.push_back({after.has_virtual_destructor ? "virtual destructor added" : "virtual destructor removed", true});

  std::vector<VirtualFunction> removed = before.virtual_functions;
  std::vector<VirtualFunction> added = after.virtual_functions;
  FunctionPairs pairs;
  pair_functions(removed, added, pairs, [](const VirtualFunction& f) { return std::pair(f.name, f.symbol); });
  pair_functions(removed, added, pairs, [](const VirtualFunction& f) { return std::pair(f.name, f.slot); });

  std::vector<Details> signature_changes;
  bool is_changed = !removed.empty() || !added.empty();
  for (const auto& [old, now] : pairs) {
    signature_changes.push_back(compare_signatures(signature_of(old.entry), signature_of(now.entry), route, matcher));
    is_changed = is_changed || old.slot != now.slot || !signature_changes.back().empty();
  }
  if (!is_changed) return;

  const Inheritance old_bases(before, matcher.before());
  const Inheritance new_bases(after, matcher.after());
  // With a base from another library, a new function may well be an override.
  const bool is_sure = old_bases.is_known() && new_bases.is_known();
  for (const VirtualFunction& now : added) {
    if (!new_bases.has(now))
      details.push_back({fmt::format("virtual {} added in slot {}", now.name, now.slot), is_sure});
  }
  for (const VirtualFunction& old : removed) {
    if (!old_bases.has(old))
      details.push_back({fmt::format("virtual {} removed from slot {}", old.name, old.slot), is_sure});
  }
  for (size_t i = 0; i < pairs.size(); ++i) {
    const auto& [old, now] = pairs[i];
    if (old_bases.has(old) && new_bases.has(now)) continue;
    for (const Detail& change : signature_changes[i])
      details.push_back({fmt::format("virtual {}: {}", now.name, change.text), change.breaks_callers});
    const bool follows_bases = is_sure && old.slot - old_bases.end() == now.slot - new_bases.end();
    if (old.slot != now.slot && !follows_bases)
      details.push_back({fmt::format("virtual {} moved slot {} → {}", now.name, old.slot, now.slot), true});
  }
}

}  // namespace binsmith::abi
