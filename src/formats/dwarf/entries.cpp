#include "dwarf/entries.h"

#include <algorithm>

#include "base/error.h"
#include "base/leb128.h"
#include "base/parallel.h"

namespace binsmith::dwarf {
namespace {

// Some forms take no room, so without a limit an entry of one byte could take any time to read.
constexpr size_t most_attributes = 100;

uint16_t read_constant(Reader& in) {
  const uint64_t number = read_leb128(in);
  if (number > UINT16_MAX) in.fail("a number is too large");
  return static_cast<uint16_t>(number);
}

Abbreviation read_abbreviation(Reader& in, uint64_t code) {
  const uint64_t tag_offset = in.offset();
  Abbreviation abbreviation{code, Tag{read_constant(in)}, in.u8() != 0, {}, tag_offset};
  while (abbreviation.attributes.size() <= most_attributes) {
    Abbreviation::Attribute attribute{At{read_constant(in)}, read_constant(in)};
    if (attribute.form == 0) return abbreviation;
    if (attribute.form == implicit_const) attribute.constant = static_cast<uint64_t>(read_signed_leb128(in));
    abbreviation.attributes.push_back(attribute);
  }
  in.fail("an abbreviation has too many attributes");
}

const Abbreviation* abbreviation_of(uint64_t code, const std::vector<Abbreviation>& table) {
  static const Abbreviation end_of_children;
  if (code == 0) return &end_of_children;
  if (code <= table.size() && table[code - 1].code == code) return &table[code - 1];  // As compilers number them.
  const auto found = std::ranges::lower_bound(table, code, {}, &Abbreviation::code);
  return found != table.end() && found->code == code ? &*found : nullptr;
}

Value read_attribute(Reader& in, const Abbreviation::Attribute& attribute, const Encoding& encoding) {
  if (attribute.form == implicit_const) return {implicit_const, attribute.constant, {}};
  return read_value(in, attribute.form == indirect ? read_leb128(in) : attribute.form, encoding);
}

bool is_container(Tag tag) {
  return tag == Tag::name_space || tag == Tag::class_type || tag == Tag::structure_type || tag == Tag::union_type ||
         tag == Tag::subprogram;
}

std::vector<Unit::Container> containers_of(const Unit& unit) {
  struct Open {
    size_t index;
    size_t depth;
    bool is_needed;  // Most are declarations of functions, which hold only parameters.
  };
  std::vector<Unit::Container> containers;
  std::vector<Open> open;
  unit.walk([&](const Entry& entry, size_t depth) {
    for (; !open.empty() && open.back().depth >= depth; open.pop_back()) {
      containers[open.back().index].end = entry.offset();
      if (!open.back().is_needed) containers.pop_back();
    }
    const Tag tag = entry.tag();
    if (!is_container(tag) && tag != Tag::typedef_name && tag != Tag::enumeration_type) return;
    if (!open.empty()) open.back().is_needed = true;
    if (!entry.has_children()) return;
    if (open.size() > 200) throw FormatError("its entries nest too deeply");
    containers.push_back({.start = entry.offset(), .parent = open.empty() ? SIZE_MAX : open.back().index});
    open.push_back({containers.size() - 1, depth, false});
  });
  containers.shrink_to_fit();
  return containers;
}

void read_bases(Unit& unit) {
  const Entry root = unit.root();
  unit.string_offsets_base = root.number(At::str_offsets_base);
  unit.addresses_base = root.number(At::addr_base) | root.number(At::gnu_addr_base);
  unit.range_lists_base = root.number(At::rnglists_base);
}

// Walks all entries, and leaves out the units in which that meets damage.
void find_containers(std::vector<Unit>& units, std::vector<std::string>& problems) {
  std::vector<std::string> damage(units.size());
  parallel_for(units.size(), [&](size_t i) {
    try {
      units[i].containers = containers_of(units[i]);
    } catch (const FormatError& error) {
      damage[i] = damage_in(units[i].start, error);
      units[i].table = nullptr;
    }
  });
  std::ranges::remove_copy(damage, std::back_inserter(problems), "");
  std::erase_if(units, [](const Unit& unit) { return unit.table == nullptr; });
}

int64_t allowance_for(const Sections& sections) {
  uint64_t bytes = 16 * MiB;
  for (const Blob& content : sections.contents) bytes += 32 * content.size();
  return static_cast<int64_t>(bytes);
}

}  // namespace

Entry::Entry(const Unit& unit, uint64_t offset) : unit_(&unit), offset_(offset) {
  Reader in = unit.bytes;
  abbreviation_ = abbreviation_of(read_leb128(in.seek(offset)), *unit.table);
  if (abbreviation_ == nullptr) in.fail("an entry has no abbreviation");
  values_ = in.offset();
}

uint64_t Entry::end() const {
  Reader in = unit_->bytes;
  in.seek(values_);
  for (const Abbreviation::Attribute& attribute : abbreviation_->attributes)
    skip_value(in, attribute.form, unit_->encoding);
  return in.offset();
}

std::vector<Entry> Entry::children() const {
  std::vector<Entry> children;
  uint64_t offset = end();
  for (size_t depth = has_children() ? 1 : 0; depth > 0;) {
    const Entry entry(*unit_, offset);
    offset = entry.end();
    if (entry.tag() == Tag::end_of_children) {
      --depth;
      continue;
    }
    if (depth == 1) children.push_back(entry);
    if (entry.has_children()) ++depth;
  }
  unit_->info->pay_for(offset - offset_);
  return children;
}

uint64_t Entry::end_of_descendants() const {
  Reader in = unit_->bytes;
  in.seek(values_);
  size_t depth = 0;
  for (const Abbreviation* current = abbreviation_;; current = abbreviation_of(read_leb128(in), *unit_->table)) {
    if (current == nullptr) in.fail("an entry has no abbreviation");
    uint64_t sibling = 0;
    for (const Abbreviation::Attribute& attribute : current->attributes) {
      if (attribute.name == At::sibling && attribute.form >= ref1 && attribute.form <= ref_udata) {
        sibling = unit_->start + read_attribute(in, attribute, unit_->encoding).number;
      } else {
        skip_value(in, attribute.form, unit_->encoding);
      }
    }
    if (current->has_children && sibling > in.offset() && sibling <= unit_->end) {
      in.seek(sibling);
    } else if (current->has_children) {
      ++depth;
    } else if (current->tag == Tag::end_of_children && depth > 0) {
      --depth;
    }
    if (depth == 0) return in.offset();
  }
}

bool Entry::has(At name) const {
  const auto& attributes = abbreviation_->attributes;
  return std::ranges::find(attributes, name, &Abbreviation::Attribute::name) != attributes.end();
}

const Abbreviation::Attribute* Entry::seek(At name, Reader& in) const {
  const auto& attributes = abbreviation_->attributes;
  const auto wanted = std::ranges::find(attributes, name, &Abbreviation::Attribute::name);
  if (wanted == attributes.end()) return nullptr;
  in.seek(values_);
  for (auto before = attributes.begin(); before != wanted; ++before) read_attribute(in, *before, unit_->encoding);
  return &*wanted;
}

std::optional<Value> Entry::find(At name) const {
  Reader in = unit_->bytes;
  const Abbreviation::Attribute* attribute = seek(name, in);
  return attribute != nullptr ? std::optional(read_attribute(in, *attribute, unit_->encoding)) : std::nullopt;
}

Bytes Entry::stored(At name) const {
  Reader in = unit_->bytes;
  const Abbreviation::Attribute* attribute = seek(name, in);
  const size_t start = in.offset();
  if (attribute != nullptr) read_attribute(in, *attribute, unit_->encoding);
  return in.since(start);
}

uint64_t Entry::number(At name) const { return find(name).value_or(Value{}).number; }

Bytes Entry::text(At name) const {
  const std::optional<Value> value = find(name);
  return value ? unit_->text_of(*value) : Bytes();
}

std::optional<Entry> Entry::follow(At name) const {
  const std::optional<Value> value = find(name);
  if (!value) return {};
  const DebugInfo& info = *unit_->info;
  // clang-format off
  switch (value->form) {
    case ref1: case ref2: case ref4: case ref8: case ref_udata: return Entry(*unit_, unit_->start + value->number);
    case ref_addr: return info.entry_at(value->number);
    case ref_sig8: return info.type_with(value->number);
    case gnu_ref_alt: case ref_sup4: case ref_sup8:
      return info.shared() == nullptr ? std::nullopt : std::optional(info.shared()->entry_at(value->number));
    default: throw FormatError("the entry at {:#x} has a reference that is none", offset_);
  }
  // clang-format on
}

std::optional<Entry> Entry::container() const {
  const std::vector<Unit::Container>& containers = unit_->containers;
  const auto next = std::ranges::lower_bound(containers, offset_, {}, &Unit::Container::start);
  for (size_t i = static_cast<size_t>(next - containers.begin()) - 1; i != SIZE_MAX; i = containers[i].parent) {
    if (offset_ < containers[i].end) return Entry(*unit_, containers[i].start);
  }
  return {};
}

Bytes Unit::text_of(const Value& value) const {
  const auto string_in = [](const DebugInfo& file, Section section, uint64_t offset) {
    return file.reader(section).seek(offset).c_string();
  };
  // clang-format off
  switch (value.form) {
    case string: return value.bytes;
    case strp: return string_in(*info, Section::str, value.number);
    case line_strp: return string_in(*info, Section::line_str, value.number);
    case gnu_strp_alt: case strp_sup:
      return info->shared() == nullptr ? Bytes() : string_in(*info->shared(), Section::str, value.number);
    case strx: case strx1: case strx2: case strx3: case strx4: case gnu_str_index: {
      Reader offsets = info->reader(Section::str_offsets);
      offsets.seek(string_offsets_base + value.number * encoding.offset_size());
      return string_in(*info, Section::str, offsets.word(encoding.is_dwarf64));
    }
    default: throw FormatError("a name is not a string");
  }
  // clang-format on
}

uint64_t Unit::address_of(const Value& value) const {
  if (value.form == addr) return value.number;
  Reader addresses = info->reader(Section::addr);
  return read_value(addresses.seek(addresses_base + value.number * encoding.address_size), addr, encoding).number;
}

DebugInfo::DebugInfo(Sections sections) : sections_(std::move(sections)), allowance_(allowance_for(sections_)) {
  std::vector<std::string> problems;
  units_ = read_units(Section::info, problems);
  if (!problems.empty()) throw FormatError("{}", problems.front());
}

DebugInfo::DebugInfo(Sections sections, const DebugInfo* shared, std::vector<std::string>& problems)
    : sections_(std::move(sections)), shared_(shared), allowance_(allowance_for(sections_)) {
  units_ = read_units(Section::info, problems);
  find_containers(units_, problems);
  old_type_units_ = read_units(Section::types, problems);
  find_containers(old_type_units_, problems);
  for (const std::vector<Unit>* units : {&units_, &old_type_units_}) {
    for (const Unit& unit : *units) {
      if (unit.type_offset != 0) type_units_.emplace(unit.signature, &unit);
    }
  }
}

std::vector<Unit> DebugInfo::read_units(Section section, std::vector<std::string>& problems) {
  const auto index = static_cast<size_t>(section);
  std::vector<Unit> units;
  for (Reader in = reader(section); !in.at_end();) {
    // Kept apart from the unit: GCC 12 loses what a structure held if a call that is to replace it throws.
    const uint64_t start = in.offset();
    uint64_t end = start;
    try {
      Unit unit{read_unit_header(in, section == Section::types ? UnitType::type : UnitType::compile), this};
      end = unit.end;
      if (unit.encoding.version < 2 || unit.encoding.version > 5) in.fail("its version is not one from 2 to 5");
      unit.encoding.order = sections_.order;
      unit.bytes = Reader(sections_.contents[index].bytes().substr(0, unit.end), section_names[index], sections_.order)
                       .seek(in.offset());
      unit.table = &table_at(unit.abbreviations);
      read_bases(unit);
      units.push_back(unit);
    } catch (const FormatError& error) {
      problems.push_back(damage_in(start, error));
      if (end == start || end < in.offset()) break;  // The next cannot be found.
    }
    in.seek(end);
  }
  return units;
}

const std::vector<Abbreviation>& DebugInfo::table_at(uint64_t offset) {
  if (const auto known = tables_.find(offset); known != tables_.end()) return known->second;
  std::vector<Abbreviation> table;
  Reader in = reader(Section::abbrev).seek(offset);
  while (true) {
    const uint64_t start = in.offset();
    const uint64_t code = read_leb128(in);
    if (code == 0) break;
    table.push_back(read_abbreviation(in, code));
    pay_for(in.offset() - start);
  }
  std::ranges::stable_sort(table, {}, &Abbreviation::code);
  return tables_[offset] = std::move(table);
}

Entry DebugInfo::entry_at(uint64_t offset) const {
  const auto unit = std::ranges::upper_bound(units_, offset, {}, &Unit::end);
  if (unit == units_.end() || offset < unit->start) throw FormatError("a reference to {:#x} leads to no unit", offset);
  return {*unit, offset};
}

std::optional<Entry> DebugInfo::type_with(uint64_t signature) const {
  const auto found = type_units_.find(signature);
  if (found == type_units_.end()) return {};
  return Entry(*found->second, found->second->start + found->second->type_offset);
}

void DebugInfo::pay_for(uint64_t bytes) const {
  const int64_t left = allowance_ -= static_cast<int64_t>(bytes);
  if (left < 0) throw FormatError("its lists are used over and over");
}

std::string damage_in(uint64_t unit_start, const std::exception& error) {
  return fmt::format("the DWARF unit at {:#x} is damaged: {}", unit_start, error.what());
}

}  // namespace binsmith::dwarf
