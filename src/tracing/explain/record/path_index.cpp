#include "explain/record/path_index.h"

#include <utility>

namespace binsmith::explain {
namespace {

uint64_t hash_of(std::string_view path) { return std::hash<std::string_view>()(path) | uint64_t{1} << 63U; }

}  // namespace

size_t PathIndex::place_of(uint64_t hash) const {
  const size_t mask = slots_.size() - 1;
  size_t at = hash & mask;
  while (slots_[at].hash != 0 && slots_[at].hash != hash) at = (at + 1) & mask;
  return at;
}

std::optional<uint32_t> PathIndex::find(std::string_view path) const {
  return used_ != 0 ? slots_[place_of(hash_of(path))].number : std::nullopt;
}

void PathIndex::set(std::string_view path, uint32_t number) {
  const uint64_t hash = hash_of(path);
  const bool is_new = std::exchange(slots_[place_of(hash)], {hash, number}).hash == 0;
  if (!is_new || ++used_ <= slots_.size() / 2) return;
  for (const Slot& slot : std::exchange(slots_, std::vector<Slot>(2 * slots_.size()))) {
    if (slot.number) slots_[place_of(slot.hash)] = slot;
  }
}

void PathIndex::erase(std::string_view path) { slots_[place_of(hash_of(path))].number.reset(); }

}  // namespace binsmith::explain
