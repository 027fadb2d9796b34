#include "abi/catalog.h"

#include <algorithm>

#include "abi/types.h"
#include "base/parallel.h"
#include "dwarf/ranges.h"
#include "symbols/source/names.h"

namespace binsmith::abi {

using namespace dwarf;
using symbols::holder_of;

namespace {

constexpr uint64_t assembly_language = 0x8001;  // DW_LANG_Mips_Assembler, which assemblers give for every machine.

std::optional<uint64_t> variable_address_of(const Entry& variable) {
  enum Operation : uint8_t { address = 0x03, indexed_address = 0xa1 };  // DW_OP_addr, DW_OP_addrx
  const Unit& unit = variable.unit();
  Reader in(variable.find(At::location).value_or(Value{}).bytes, "a location", unit.encoding.order);
  const uint8_t operation = in.at_end() ? 0 : in.u8();
  if (operation != address && operation != indexed_address) return {};
  const Value value = read_value(in, operation == address ? addr : addrx, unit.encoding);
  return in.at_end() ? std::optional(unit.address_of(value)) : std::nullopt;
}

std::optional<uint64_t> symbol_address_of(const Entry& entry) {
  if (entry.tag() == Tag::variable) return variable_address_of(entry);
  if (const std::optional<Value> start = entry.find(At::low_pc)) return entry.unit().address_of(*start);
  if (!entry.has(At::ranges)) return {};
  const std::vector<Range> ranges = ranges_of(entry);
  return ranges.empty() ? std::nullopt : std::optional(ranges.front().start);
}

bool holds_types(const Entry& record) {
  return std::ranges::binary_search(record.unit().containers, record.offset(), {}, &Unit::Container::start);
}

}  // namespace

bool has_dangling_references(const DebugInfo& debug) {
  const bool has_type_units =
      !debug.old_type_units().empty() ||
      std::ranges::any_of(debug.units(), [](const Unit& unit) { return unit.type_offset != 0; });
  const auto dangles = [&](const Abbreviation::Attribute& attribute) {
    const uint16_t form = attribute.form;
    if (form == ref_sig8) return !has_type_units;
    return debug.shared() == nullptr &&
           (form == gnu_ref_alt || form == gnu_strp_alt || form == ref_sup4 || form == ref_sup8 || form == strp_sup);
  };
  std::unordered_set<const void*> tables;
  for (const Unit& unit : debug.units()) {
    if (!tables.insert(unit.table).second) continue;
    for (const Abbreviation& abbreviation : *unit.table) {
      if (std::ranges::any_of(abbreviation.attributes, dangles)) return true;
    }
  }
  return false;
}

struct Catalog::UnitFinds {
  std::vector<std::pair<Bytes, Entry>> names;
  std::vector<std::pair<uint64_t, Entry>> addresses;
  std::vector<std::pair<Bytes, Entry>> types;
  std::vector<Bytes> incomplete;
  std::vector<const Unit*> imports;
  bool has_types = false;
};

Catalog::Catalog(const DebugInfo& debug, std::span<const Export> exports, const Budget& clock) {
  for (const Export& symbol : exports) {
    wanted_names_.insert(symbol.name);
    if (symbol.address) wanted_addresses_.insert(*symbol.address);
  }
  std::vector<const Unit*> units;
  for (const Unit& unit : debug.units()) units.push_back(&unit);
  for (const Unit& unit : debug.old_type_units()) units.push_back(&unit);

  // The shared file also serves other libraries, whose types and functions can have the same names as ours.
  std::unordered_set<const Unit*> imported;
  for (size_t done = 0; done < units.size();) {
    std::vector<UnitFinds> finds(std::min<size_t>(units.size() - done, 256));
    parallel_for(finds.size(), [&](size_t i) {
      clock.check_time();
      scan(*units[done + i], finds[i]);
    });
    for (const UnitFinds& found : finds) {
      merge(*units[done++], found);
      for (const Unit* unit : found.imports) {
        if (unit->info != &debug && imported.insert(unit).second) units.push_back(unit);
      }
    }
  }
}

void Catalog::scan(const Unit& unit, UnitFinds& finds) const {
  const Entry root = unit.root();
  if (root.number(At::language) == assembly_language) return;
  const bool is_c = symbols::is_in_c(root) || !root.has(At::language);
  for (uint64_t offset = root.end(); offset < unit.end;) {
    const Entry entry(unit, offset);
    const Tag tag = entry.tag();
    finds.has_types = finds.has_types || entry.has(At::type);
    if (tag == Tag::subprogram || tag == Tag::variable) {
      if (!entry.has(At::declaration)) note_symbol(entry, finds);
    } else if (tag == Tag::imported_unit) {
      if (const std::optional<Entry> other = entry.follow(At::import)) finds.imports.push_back(&other->unit());
    } else if (is_compound(tag) && !entry.has(At::signature)) {
      if (!entry.has(At::declaration)) {
        if (const Bytes name = plain_name_of(entry); !name.empty()) finds.types.emplace_back(name, entry);
      } else if (is_c) {
        finds.incomplete.push_back(plain_name_of(entry));
      }
    }
    const bool enters = tag == Tag::name_space || (is_compound(tag) && holds_types(entry));
    offset = enters ? entry.end() : entry.end_of_descendants();
  }
}

void Catalog::note_symbol(const Entry& entry, UnitFinds& finds) const {
  const std::optional<uint64_t> address = symbol_address_of(entry);
  if (address && wanted_addresses_.contains(*address)) finds.addresses.emplace_back(*address, entry);

  Bytes name = symbols::linkage_name_of(entry);
  if (name.empty()) name = plain_name_of(entry);
  if (wanted_names_.contains(name) && holder_of(entry, At::external).has(At::external))
    finds.names.emplace_back(name, entry);
}

void Catalog::merge(const Unit& unit, const UnitFinds& finds) {
  if (finds.has_types) units_with_types_.insert(&unit);
  incomplete_.insert(finds.incomplete.begin(), finds.incomplete.end());
  for (const auto& [name, entry] : finds.types) types_by_plain_name_[name].push_back(entry);
  for (const auto& [name, entry] : finds.names) by_name_[name].push_back(entry);
  for (const auto& [address, entry] : finds.addresses) by_address_[address].push_back(entry);
}

// Without types, every function looks like `void f()`.
bool Catalog::has_types(const Entry& symbol) const {
  if (holder_of(symbol, At::type).has(At::type)) return true;
  const Entry declaration = holder_of(symbol, At::prototyped);
  return symbol.tag() == Tag::subprogram &&
         (declaration.has(At::prototyped) || units_with_types_.contains(&declaration.unit()) ||
          !signature_of(symbol).parameters.empty());
}

std::optional<Entry> Catalog::definition_of(const Export& symbol) const {
  const auto usable = [&](const Entry& entry) {
    return (entry.tag() == Tag::subprogram) == symbol.is_function && has_types(entry) ? std::optional(entry)
                                                                                      : std::nullopt;
  };
  // The name comes first, as a linker may fold functions of different types into one. A weak definition that lost to
  // another has the name too, but not the address.
  if (const auto named = by_name_.find(symbol.name); named != by_name_.end()) {
    for (const Entry& entry : named->second) {
      if (symbol.address && symbol_address_of(entry) == symbol.address) return usable(entry);
    }
    if (!symbol.has_other_versions) return usable(named->second.front());
  }
  // An alias. Each unit that used an inline function may claim the one copy that was kept.
  const auto placed = symbol.address ? by_address_.find(*symbol.address) : by_address_.end();
  if (placed == by_address_.end()) return {};
  const Entry& first = placed->second.front();
  const auto is_copy = [&](const Entry& entry) { return plain_name_of(entry) == plain_name_of(first); };
  return std::ranges::all_of(placed->second, is_copy) ? usable(first) : std::nullopt;
}

std::optional<Entry> Catalog::completion_of(const Entry& declaration) {
  if (const auto unsorted = types_by_plain_name_.extract(plain_name_of(declaration))) {
    for (const Entry& type : unsorted.mapped()) {
      std::optional<Entry>& known =
          types_by_qualified_name_.try_emplace(symbols::qualified_name_of(type), type).first->second;
      if (known && known->number(At::byte_size) != type.number(At::byte_size)) known.reset();
    }
  }
  const auto found = types_by_qualified_name_.find(symbols::qualified_name_of(declaration));
  return found != types_by_qualified_name_.end() ? found->second : std::nullopt;
}

}  // namespace binsmith::abi
