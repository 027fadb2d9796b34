// A piece of data is what a symbol covers. Without one, it ends at the next address that anything refers to.
//
// An address does not always lie in the piece that it stands for. It may be a table's end, or a bound of a linker set,
// or lie far from its table because a constant of the index was folded into it. And in a stripped file, one table is
// cut in two wherever something refers to its middle. Nothing in the file settles these cases, so each rule here takes
// whatever could be meant, and is narrow only where there is evidence:
//
// - A mask, or a comparison that fits a table exactly, says which table an index is for.
// - A table that nothing refers to by its own address, a stray, is probably what some odd address nearby stands for.
// - An index that starts at no table at all may be for any table in reach whose pointers line up with it.
#include "reach/pointers/data_layout.h"

namespace binsmith::reach {
namespace {

using program::Extent;

// How many entries may lie between an origin and its table: a character's worth, or a 16-bit code's.
constexpr uint64_t near_entries = 256;
constexpr uint64_t far_entries = 65536;

constexpr uint64_t largest_repeated_element = 48;

bool is_variable(const program::Region* region) {
  return region != nullptr && holds_data(*region->section) && (region->section->flags & SHF_WRITE) != 0 &&
         !region->section->name.starts_with(".data.rel.ro");
}

// Vtables and type information, whose middles are pointed to as a matter of course.
bool describes_class(std::string_view symbol) { return symbol.starts_with("_ZT"); }

Extent extent_of(const program::Symbol& object) { return {object.address, object.address + object.size}; }
Extent within(uint64_t distance, Address address) {
  return {address - std::min(address, distance), address + distance};
}

bool has_any(std::span<const Address> sorted, Extent extent) {
  const auto first = std::ranges::lower_bound(sorted, extent.begin);
  return first != sorted.end() && *first < extent.end;
}

DataLayout::Facts sorted(DataLayout::Facts facts) {
  // Of the names at one address, the best comes first.
  std::ranges::stable_sort(facts.objects, {}, &program::Symbol::address);
  facts.objects.erase(std::ranges::unique(facts.objects, {}, &program::Symbol::address).begin(), facts.objects.end());
  for (std::vector<Address>* addresses : {&facts.taken, &facts.accessed}) {
    std::ranges::sort(*addresses);
    addresses->erase(std::ranges::unique(*addresses).begin(), addresses->end());
  }
  return facts;
}

}  // namespace

// The named ones list functions that the program never calls through them, dead ones too.
bool holds_data(const elf::Section& section) {
  constexpr std::array prefixes = {".got",       ".eh_frame",  ".gcc_except_table", "__sancov", "asan_globals",
                                   "__llvm_prf", "__llvm_cov", "__patchable",       "xray_",    ".interp"};
  return (section.type == SHT_PROGBITS || section.type == SHT_NOBITS) && !section.is_code() &&
         std::ranges::none_of(prefixes, [&](const char* prefix) { return section.name.starts_with(prefix); });
}

DataLayout::DataLayout(uint32_t module, const program::Image& image, Facts facts)
    : image_(image), facts_(sorted(std::move(facts))), sets_(image, facts_.taken) {
  has_names_ = std::ranges::any_of(facts_.objects, &program::Symbol::is_local);
  cut(module);
  find_strays();
}

void DataLayout::cut(uint32_t module) {
  std::vector<Address> cuts = facts_.taken;
  cuts.insert(cuts.end(), facts_.accessed.begin(), facts_.accessed.end());
  std::erase_if(cuts, [&](Address address) { return object_at(address) != nullptr; });
  for (const program::Symbol& object : facts_.objects) cuts.insert(cuts.end(), {object.address, extent_of(object).end});
  for (const program::Region& region : image_.regions())
    cuts.insert(cuts.end(), {region.extent.begin, region.extent.end});
  std::ranges::sort(cuts);
  cuts.erase(std::ranges::unique(cuts).begin(), cuts.end());

  for (size_t at = 0; at + 1 < cuts.size(); ++at) {
    const Extent extent{cuts[at], cuts[at + 1]};
    const program::Region* region = image_.region_at(extent.begin);
    if (region == nullptr || !holds_data(*region->section)) continue;
    const program::Symbol* object = object_at(extent.begin);
    if (is_variable(region) || !slots_in(extent).empty())
      pieces_.push_back({module, extent, object != nullptr ? object->name : "", is_variable(region)});
  }
}

// What refers to a table's second half may be on its way to the next one.
void DataLayout::find_strays() {
  for (const Datum& piece : pieces_) {
    const Extent first_half{piece.extent.begin, piece.extent.end - piece.extent.size() / 2};
    const std::optional<Extent> set = sets_.innermost_at(piece.extent.begin);
    is_stray_.push_back(!describes_class(piece.symbol) && !slots_in(piece.extent).empty() &&
                        !has_any(facts_.taken, first_half) && !has_any(facts_.accessed, first_half) &&
                        !(set && has_any(facts_.taken, {set->begin, set->begin + 1})));
  }
}

const program::Symbol* DataLayout::object_at(Address address) const {
  const program::Symbol* object = program::last_at_or_before(facts_.objects, address, &program::Symbol::address);
  return object != nullptr && extent_of(*object).contains(address) ? object : nullptr;
}

std::span<const DataLayout::Slot> DataLayout::slots_in(Extent extent) const {
  const auto first = std::ranges::lower_bound(facts_.slots, extent.begin, {}, &Slot::address);
  return {first, std::ranges::lower_bound(first, facts_.slots.end(), extent.end, {}, &Slot::address)};
}

DataLayout::Word DataLayout::word_at(Address address) const {
  if (const std::span<const Slot> slot = slots_in({address, address + 8}); !slot.empty())
    return slot[0].leads_to_code ? Word::code : Word::data;
  return image_.bytes_from(address).substr(0, 8).find_first_not_of('\0') == Bytes::npos ? Word::zero : Word::other;
}

// Of an address that is taken, but has no symbol. It is likelier to be a field if it is not aligned as tables are, and
// an element if the pointers before it go on in the same pattern.
bool DataLayout::may_start_object(Address address) const {
  const bool follows_vtable_header =
      word_at(address - 16) == Word::zero && word_at(address - 8) == Word::data && word_at(address) == Word::code;
  if (address % 16 != 0 || follows_vtable_header) return follows_vtable_header;
  for (uint64_t size = 8; size <= largest_repeated_element; size += 8) {
    bool has_code = false;
    bool repeats = true;
    for (Address at = address; repeats && at < address + size; at += 8) {
      has_code = has_code || word_at(at) == Word::code;
      repeats = word_at(at) == word_at(at - size);
    }
    if (repeats && has_code) return false;
  }
  return true;
}

Extent DataLayout::whole_object_at(Address address) const {
  if (const program::Symbol* object = object_at(address)) return extent_of(*object);
  const program::Region* region = image_.region_at(address);
  if (region == nullptr) return {};
  const auto object = std::ranges::upper_bound(facts_.objects, address, {}, &program::Symbol::address);
  const Address limit = std::min(region->extent.end, object != facts_.objects.end() ? object->address : UINT64_MAX);
  auto next = std::ranges::upper_bound(facts_.taken, address);
  while (next != facts_.taken.end() && *next < limit && !may_start_object(*next)) ++next;
  return {address, std::min(limit, next != facts_.taken.end() ? *next : UINT64_MAX)};
}

DataLayout::Extents DataLayout::around(Address address) const {
  const program::Symbol* object = object_at(address);
  Extents extents = {whole_object_at(address)};
  if (address % 8 != 0 || (object != nullptr && describes_class(object->name))) return extents;

  // A loop may hold only the end of its table.
  const Datum* before =
      program::last_at_or_before(pieces_, address - 1, [](const Datum& piece) { return piece.extent.begin; });
  if (before != nullptr && before->extent.end == address && !slots_in(before->extent).empty() &&
      (is_stray_[static_cast<size_t>(before - pieces_.data())] ||
       (object == nullptr && (slots_in(extents[0]).empty() || !may_start_object(address)))))
    extents.push_back(before->extent);

  const bool is_odd = object != nullptr ? object->address != address : slots_in({address, address + 8}).empty();
  if (is_odd && !starts_text(image_, address))
    add_nearby({.origin = address, .stride = 8}, near_entries, false, extents);
  return extents;
}

std::vector<DataLayout::Extents> DataLayout::reached_from(std::span<const Address> held) const {
  std::vector<Address> bounds;
  std::ranges::copy_if(held, std::back_inserter(bounds),
                       [&](Address address) { return sets_.starts_at(address) || sets_.ends_at(address); });
  std::ranges::sort(bounds);
  bounds.erase(std::ranges::unique(bounds).begin(), bounds.end());
  std::vector<Extents> reached;
  for (const Address address : held) {
    const bool is_bound = std::ranges::binary_search(bounds, address);
    Extents& extents = reached.emplace_back(is_bound ? sets_.bounded_by(address, bounds) : Extents());
    if (!sets_.ends_at(address)) {
      std::ranges::copy(around(address), std::back_inserter(extents));
    } else if (!sets_.starts_at(address)) {
      extents.push_back(whole_object_at(address));
    }
  }
  return reached;
}

// Without a symbol, a table goes on for as long as its elements have their pointers in the same places.
Extent DataLayout::run_of_elements(const Walk& walk) const {
  const program::Region* region = image_.region_at(walk.origin);
  if (region == nullptr) return {};
  std::vector<Word> shape(std::min<uint64_t>(walk.stride / 8, 8), Word::zero);
  const auto has_shape = [&](Address element) {
    for (size_t at = 0; at < shape.size(); ++at) {
      const Word word = word_at(element + 8 * at);
      if (shape[at] == Word::zero) shape[at] = word;
      // Only the first column need be of one kind: a later one may lie past the table's end.
      if (at == 0 && word != Word::zero && word != shape[at]) return false;
      if (word == Word::other && shape[at] == Word::code) return false;
    }
    return true;
  };
  const uint64_t step = walk.goes_back ? 0 - walk.stride : walk.stride;
  Address last = walk.origin;
  for (uint64_t count = 0; count < 16 * near_entries && !region->bytes.empty() && has_shape(last); ++count) {
    if (!region->extent.contains(last + step) || object_at(last + step) != nullptr) break;
    last += step;
  }
  return {std::min(walk.origin, last), std::max(walk.origin, last) + 1};
}

// After a few null entries, if the origin is known to be a table's own.
bool DataLayout::starts_with_pointer(const Walk& walk) const {
  constexpr int most_nulls = 8;
  Address at = walk.origin;
  for (int nulls = 0; !walk.may_be_biased && nulls < most_nulls && word_at(at) == Word::zero; ++nulls)
    at += walk.stride;
  return !slots_in({at, at + (walk.is_load ? 1 : walk.stride)}).empty();
}

bool DataLayout::suits(const Datum& table, const Walk& walk) const {
  if (describes_class(table.symbol)) return false;
  // Start-up code may fill it.
  if (walk.is_called && table.is_writable && slots_in(table.extent).empty())
    return table.extent.size() >= 2 * walk.stride;
  return std::ranges::any_of(slots_in(table.extent), [&](const Slot& slot) {
    const uint64_t distance = std::max(slot.address, walk.origin) - std::min(slot.address, walk.origin);
    return !walk.is_load || (distance % walk.stride == 0 && (slot.leads_to_code || !walk.is_called));
  });
}

void DataLayout::add_nearby(const Walk& walk, uint64_t entries, bool takes_all, Extents& out) const {
  const Extent window = within(entries * walk.stride, walk.origin);
  const auto first =
      std::ranges::upper_bound(pieces_, window.begin, {}, [](const Datum& piece) { return piece.extent.end; });
  for (auto piece = first; piece != pieces_.end() && piece->extent.begin <= window.end; ++piece) {
    const bool is_table = piece->symbol.empty() || piece->extent.size() >= 2 * walk.stride;
    if ((is_stray_[static_cast<size_t>(piece - pieces_.begin())] || (takes_all && is_table)) && suits(*piece, walk))
      out.push_back(piece->extent);
    const std::optional<Extent> set = takes_all ? sets_.innermost_at(piece->extent.begin) : std::nullopt;
    if (set && suits(*piece, walk) && (out.empty() || out.back().begin != set->begin || out.back().end != set->end))
      out.push_back(*set);
  }
}

DataLayout::Extents DataLayout::reached_by(const Walk& walk) const {
  if (walk.span && *walk.span <= far_entries) return {{walk.origin, walk.origin + *walk.span + 1}};
  for (const Extent& guarded : walk.guarded) {
    // The comparison is with the last index, or with the one after it.
    const program::Symbol* table = object_at(guarded.begin);
    if (table != nullptr && guarded.begin - table->address < walk.stride && guarded.size() > 0 &&
        guarded.size() <= table->size && table->size - guarded.size() <= walk.stride)
      return {extent_of(*table)};
  }
  Extents extents;
  // An index may count back from the end of a set.
  const std::optional<Extent> ended = walk.may_be_biased ? sets_.innermost_at(walk.origin - walk.stride) : std::nullopt;
  if (ended) extents.push_back(*ended);
  if (const std::optional<Extent> set = sets_.innermost_at(walk.origin)) {
    extents.push_back(*set);
    if (!walk.may_be_biased || walk.origin - set->begin < walk.stride) return extents;
  }

  const program::Symbol* object = object_at(walk.origin);
  extents.push_back(object != nullptr ? extent_of(*object) : run_of_elements(walk));
  const bool starts_at_pointer = starts_with_pointer(walk);
  const bool is_writable = is_variable(image_.region_at(walk.origin));
  // Whether the origin is in something that could be indexed from there.
  const bool is_in_array =
      object != nullptr
          ? (walk.goes_back ? walk.origin - object->address : extent_of(*object).end - walk.origin - 1) >= walk.stride
          : starts_at_pointer || (is_writable && !has_names_);
  if (is_in_array && !walk.may_be_biased) return extents;

  const bool is_at_start = object == nullptr || walk.origin - object->address < walk.stride;
  const bool is_lost = !is_in_array || (walk.is_called && !(is_at_start && (starts_at_pointer || is_writable)));
  // A stripped file has no strays to go by.
  add_nearby(walk, near_entries, (is_lost && walk.is_load) || !has_names_, extents);
  if (is_lost && !is_writable) add_nearby(walk, far_entries, walk.is_called && !starts_at_pointer, extents);
  return extents;
}

}  // namespace binsmith::reach
