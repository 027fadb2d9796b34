// Any number may be an address by chance. Eight bytes that point into the file seldom are, but among the millions of
// words in a table of Unicode, a dozen lie at just the right distance from some function. So a distance counts only
// where a table could start, or beside another.
#include "reach/pointers/unmarked_pointers.h"

#include "base/writer.h"

namespace binsmith::reach {
namespace {

using Pointers = std::vector<UnmarkedPointer>;

// How far apart the distances in an array of structures may lie.
constexpr uint64_t largest_element = 32;

bool is_entry(const program::Program& program, Address address) {
  const std::span<const program::Function> functions = program.functions();
  if (functions.empty() || address < functions.front().address() || address > functions.back().address()) return false;
  const program::Function* function = program.function_at(address);
  return function != nullptr && function->address() == address;
}

Address distance_at(Bytes bytes, size_t at) { return static_cast<Address>(load_raw<int32_t>(&bytes[at])); }

// Each counts from the start of the table, as in Clang's lookup tables and relative vtables. Only pointers carry it
// on past `likely_end`.
Pointers distances_from_start(const program::Program& program, Address start, Address likely_end) {
  const program::Image& image = program.image();
  const Bytes bytes = image.bytes_from(start);
  Pointers pointers;
  size_t functions = 0;
  for (size_t at = 0; at + 4 <= bytes.size(); at += 4) {
    const Address target = start + distance_at(bytes, at);
    const program::Region* region = image.region_at(target);
    if (region == nullptr) break;
    const bool is_function = region->section->is_code() && is_entry(program, target);
    if (is_function || (region->section->name.starts_with(".data.rel.ro") && target % 8 == 0)) {
      pointers.push_back({start + at, target});
      functions += is_function ? 1 : 0;
    } else if (start + at >= likely_end || region != image.region_at(start) || region->section->is_code()) {
      break;
    }
  }
  const program::Symbol* symbol = pointers.size() == 1 && functions == 0 ? image.symbol_at(start) : nullptr;
  if (functions == 0 && pointers.size() < 2 && (symbol == nullptr || !names_relative_table(symbol->name))) return {};
  return pointers;
}

// Each counts from its own place, as `.long handler - .` does.
Pointers distances_from_slots(const program::Program& program, const program::Region& region,
                              std::span<const Address> starts) {
  Pointers found;
  for (uint64_t at = -region.extent.begin % 4; at + 4 <= region.bytes.size(); at += 4) {
    const Address slot = region.extent.begin + at;
    if (const Address target = slot + distance_at(region.bytes, at); is_entry(program, target))
      found.push_back({slot, target});
  }
  Pointers pointers;
  for (size_t at = 0; at < found.size(); ++at) {
    const Address slot = found[at].slot;
    const Address* start = program::last_at_or_before(starts, slot, std::identity());
    if ((at > 0 && slot - found[at - 1].slot <= largest_element) ||
        (at + 1 < found.size() && found[at + 1].slot - slot <= largest_element) ||
        (start != nullptr && slot - *start < largest_element / 2))
      pointers.push_back(found[at]);
  }
  return pointers;
}

}  // namespace

bool starts_text(const program::Image& image, Address address) {
  const Bytes bytes = image.bytes_from(address).substr(0, 5);
  return bytes.size() == 5 && image.bytes_from(address - 1).starts_with('\0') &&
         std::ranges::all_of(bytes, [](char byte) { return byte >= ' ' && byte <= '~'; });
}

Pointers absolute_pointers(const program::Program& program, const program::Region& region) {
  const program::Image& image = program.image();
  Pointers pointers;
  for (uint64_t at = 0; image.has_fixed_address() && at + 8 <= region.bytes.size(); ++at) {
    const Address slot = region.extent.begin + at;
    const auto word = load_raw<Address>(&region.bytes[at]);
    // A packed structure may hold one anywhere.
    if ((slot % 8 == 0 ? image.region_at(word) != nullptr || image.region_at(word - 1) != nullptr
                       : is_entry(program, word)) &&
        image.relocation_at(slot) == nullptr)
      pointers.push_back({slot, word});
  }
  return pointers;
}

Pointers relative_pointers(const program::Program& program, const program::Region& region,
                           std::span<const Address> starts, std::span<const program::Extent> jump_tables) {
  Pointers pointers = distances_from_slots(program, region, starts);
  for (auto start = std::ranges::lower_bound(starts, region.extent.begin);
       start != starts.end() && *start < region.extent.end; ++start) {
    const Address end = start + 1 != starts.end() ? start[1] : region.extent.end;
    if (*start % 4 == 0 && (region.section->flags & SHF_WRITE) == 0)
      std::ranges::copy(distances_from_start(program, *start, end), std::back_inserter(pointers));
  }
  // A case that cannot happen may lead to the end of its function, where the next one starts.
  std::erase_if(pointers, [&](const UnmarkedPointer& pointer) {
    const program::Extent* table = program::last_at_or_before(jump_tables, pointer.slot, &program::Extent::begin);
    return table != nullptr && table->contains(pointer.slot);
  });
  return pointers;
}

Pointers pointers_in_code(const program::Program& program, Address start) {
  constexpr uint64_t largest_table = 4096;
  const program::Image& image = program.image();
  const program::Region* region = image.region_at(start);
  if (region == nullptr || !region->section->is_code()) return {};
  Pointers pointers;
  for (Address slot = start; slot < start + largest_table; slot += 8) {
    const std::optional<Address> target = image.pointer_at(slot);
    if (!target || image.region_at(*target) == nullptr) break;
    pointers.push_back({slot, *target});
  }
  if (!pointers.empty() || is_entry(program, start)) return pointers;
  return distances_from_start(program, start, start);
}

}  // namespace binsmith::reach
