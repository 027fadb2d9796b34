// Each member of a linker set is an object of its own, and nothing refers to it. Code holds only the set's two ends:
// __start_commands and __stop_commands for a section of that name, or symbols that a linker script puts around it.
// The first kind shows in the section table, even of a stripped file. The second are symbols without a size.
//
// One set often ends where the next starts. Code that holds both ends of the first is taken not to mean the second.
#include "reach/pointers/linker_sets.h"

#include "reach/graph/folding.h"
#include "reach/pointers/data_layout.h"

namespace binsmith::reach {
namespace {

bool is_ordinary_section(std::string_view name) {
  constexpr auto names =
      std::to_array<std::string_view>({".data", ".data.rel.ro", ".data.rel.ro.local", ".rodata", ".rodata.str",
                                       ".rodata.cst", ".tdata", ".ldata", ".lrodata"});
  return std::ranges::count(names, name) > 0;
}

// Every linker or C run-time defines these.
bool is_marker(const program::Symbol& symbol) {
  constexpr auto usual = std::to_array<std::string_view>({"data_start", "__data_start", "__dso_handle", "__TMC_END__",
                                                          "__TMC_LIST__", "_edata", "edata", "__bss_start",
                                                          "__bss_start__", "_etext", "etext", "__etext"});
  return symbol.size == 0 && std::ranges::count(usual, symbol.name) == 0;
}

bool names_an_end(const program::Symbol& symbol) {
  static constexpr auto words = std::to_array<std::string_view>({"end", "stop", "limit"});
  return has_word(symbol.name, words);
}

}  // namespace

LinkerSets::LinkerSets(const program::Image& image, std::span<const Address> taken) : image_(image) {
  for (const program::Region& region : image.regions()) {
    if (region.section->type != SHT_PROGBITS || !holds_data(*region.section)) continue;
    if (!is_ordinary_section(region.section->name)) sets_.push_back(region.extent);
    add_marked_sets(region, taken);
    named_ends_.push_back(region.extent.end);
  }
  std::ranges::stable_sort(sets_, {}, &program::Extent::begin);
  for (const program::Extent& set : sets_) ends_.push_back(set.end);
  std::ranges::sort(ends_);
}

// A set runs to the next marker that says it is an end, or that anything uses. Others only divide it.
void LinkerSets::add_marked_sets(const program::Region& region, std::span<const Address> taken) {
  const auto is_taken = [&](Address address) { return std::ranges::binary_search(taken, address); };
  const std::span<const program::Symbol> symbols = image_.symbols();
  Address start = 0;  // Of the set that is open.
  for (auto symbol = std::ranges::lower_bound(symbols, region.extent.begin, {}, &program::Symbol::address);
       symbol != symbols.end() && symbol->address < region.extent.end; ++symbol) {
    if (!is_marker(*symbol)) continue;
    const bool is_end = names_an_end(*symbol);
    if (is_end) named_ends_.push_back(symbol->address);
    if (start != 0 && start < symbol->address && (is_end || is_taken(symbol->address)))
      sets_.push_back({std::exchange(start, 0), symbol->address});
    if (start == 0 && !is_end) start = symbol->address;
  }
  if (start == 0) return;
  // With no end, it is closed by a null entry, and stops before anything that has users of its own.
  const auto next = std::ranges::find_if(
      std::ranges::upper_bound(symbols, start, {}, &program::Symbol::address), symbols.end(),
      [&](const program::Symbol& symbol) { return symbol.address >= region.extent.end || is_taken(symbol.address); });
  const bool has_end = next == symbols.end() || is_taken(region.extent.end);
  sets_.push_back({start, has_end ? region.extent.end : std::min(next->address, region.extent.end)});
}

bool LinkerSets::starts_at(Address address) const {
  return std::ranges::binary_search(sets_, address, {}, &program::Extent::begin);
}

bool LinkerSets::ends_at(Address address) const { return std::ranges::binary_search(ends_, address); }

std::optional<program::Extent> LinkerSets::innermost_at(Address address) const {
  const program::Extent* set = program::last_at_or_before(sets_, address, &program::Extent::begin);
  if (set != nullptr && set->contains(address)) return *set;
  const program::Region* region = image_.region_at(address);
  if (region != nullptr && !is_ordinary_section(region->section->name) && starts_at(region->extent.begin))
    return region->extent;
  return std::nullopt;
}

std::optional<Address> LinkerSets::end_for(Address start, std::span<const Address> held) const {
  if (!starts_at(start)) return std::nullopt;
  const Address limit = image_.region_at(start)->extent.end;
  for (auto end = std::ranges::upper_bound(held, start); end != held.end() && *end <= limit; ++end) {
    if (ends_at(*end)) return *end;
  }
  return std::nullopt;
}

std::vector<program::Extent> LinkerSets::bounded_by(Address address, std::span<const Address> held) const {
  std::vector<program::Extent> sets;
  if (const std::optional<Address> end = end_for(address, held)) sets.push_back({address, *end});
  for (const Address start : held) {
    if (start < address && end_for(start, held) == address) sets.push_back({start, address});
  }
  // A mere label ends one table only by starting the next, which may be meant as well.
  const bool is_settled = !sets.empty() && (end_for(address, held) || std::ranges::binary_search(named_ends_, address));
  if (is_settled) return sets;
  std::ranges::copy_if(sets_, std::back_inserter(sets),
                       [&](const program::Extent& set) { return set.begin == address || set.end == address; });
  return sets;
}

}  // namespace binsmith::reach
