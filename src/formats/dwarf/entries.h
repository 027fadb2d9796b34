// The units of a file's debug information, and the entries in them.
//
// LLVM's reader crashes on some damage, keeps every entry in memory, and cannot follow a reference into the file that
// dwz shares out. Here an entry is only a place, and a value is decoded when it is asked for. Damage throws a
// FormatError. Once the units are open, any number of threads may read them.
#pragma once

#include <atomic>
#include <map>
#include <optional>
#include <span>
#include <unordered_map>

#include "dwarf/forms.h"
#include "dwarf/sections.h"

namespace binsmith::dwarf {

// DW_TAG_* and DW_AT_*, as far as we need them.
// clang-format off
enum class Tag : uint16_t {
  end_of_children = 0, array_type = 0x01, class_type, enumeration_type = 0x04, formal_parameter, lexical_block = 0x0b,
  member = 0x0d, pointer_type = 0x0f, reference_type, compile_unit, structure_type = 0x13, subroutine_type = 0x15,
  typedef_name, union_type, unspecified_parameters, inheritance = 0x1c, inlined_subroutine, ptr_to_member_type = 0x1f,
  subrange_type = 0x21, base_type = 0x24, const_type = 0x26, enumerator = 0x28, subprogram = 0x2e,
  template_type_parameter, template_value_parameter, variable = 0x34, volatile_type, restrict_type = 0x37,
  name_space = 0x39, unspecified_type = 0x3b, partial_unit, imported_unit, rvalue_reference_type = 0x42,
  atomic_type = 0x47, skeleton_unit = 0x4a, gnu_template_parameter_pack = 0x4107, gnu_formal_parameter_pack,
};
enum class At : uint16_t {
  sibling = 0x01, location, name, byte_size = 0x0b, bit_offset, bit_size, stmt_list = 0x10, low_pc, high_pc, language,
  import = 0x18, comp_dir = 0x1b, const_value, containing_type, producer = 0x25, prototyped = 0x27, upper_bound = 0x2f,
  abstract_origin = 0x31, artificial = 0x34, count = 0x37, data_member_location, decl_column, decl_file, decl_line,
  declaration, encoding = 0x3e, external, frame_base, specification = 0x47, type = 0x49, virtuality = 0x4c,
  vtable_elem_location, entry_pc = 0x52, ranges = 0x55, call_column = 0x57, call_file, call_line, signature = 0x69,
  data_bit_offset = 0x6b, linkage_name = 0x6e, str_offsets_base = 0x72, addr_base, rnglists_base, dwo_name = 0x76,
  alignment = 0x88, loclists_base = 0x8c, mips_linkage_name = 0x2007, gnu_dwo_name = 0x2130, gnu_dwo_id,
  gnu_addr_base = 0x2133,
};
// clang-format on

struct Abbreviation {
  struct Attribute {
    At name{};
    uint16_t form = 0;
    uint64_t constant = 0;  // For DW_FORM_implicit_const.
  };

  uint64_t code = 0;
  Tag tag = Tag::end_of_children;
  bool has_children = false;
  std::vector<Attribute> attributes;
  uint64_t tag_offset = 0;  // In .debug_abbrev.
};

class DebugInfo;
struct Unit;

class Entry {
 public:
  Entry(const Unit& unit, uint64_t offset);

  const Unit& unit() const { return *unit_; }
  uint64_t offset() const { return offset_; }
  Tag tag() const { return abbreviation_->tag; }
  const Abbreviation& abbreviation() const { return *abbreviation_; }
  bool has_children() const { return abbreviation_->has_children; }

  // Where the next entry starts, which is its first child if it has any.
  uint64_t end() const;
  std::vector<Entry> children() const;

  // Where the entry after its last descendant starts. Quick if the compiler noted that, as GCC does.
  uint64_t end_of_descendants() const;

  bool has(At name) const;
  std::optional<Value> find(At name) const;
  Bytes stored(At name) const;     // The bytes that hold its value, within its section. Empty if it is absent.
  uint64_t number(At name) const;  // Zero if it is absent.
  Bytes text(At name) const;       // Empty if it is absent.

  // Empty if it is absent, or leads into a file that is missing.
  std::optional<Entry> follow(At name) const;

  // The nearest namespace, class or function that it lies in.
  std::optional<Entry> container() const;

 private:
  // Moves `in` to the attribute's value. Null if it is absent.
  const Abbreviation::Attribute* seek(At name, Reader& in) const;

  const Unit* unit_;
  uint64_t offset_;
  uint64_t values_ = 0;
  const Abbreviation* abbreviation_ = nullptr;
};

struct Unit : UnitHeader {
  // Entries do not point to their parents, so we note the extent of those that lend their name to others.
  struct Container {
    uint64_t start = 0;
    uint64_t end = UINT64_MAX;
    size_t parent = SIZE_MAX;
  };

  const DebugInfo* info = nullptr;
  Reader bytes{{}, ""};                              // Its section up to its end, at its first entry.
  const std::vector<Abbreviation>* table = nullptr;  // By code.
  uint64_t string_offsets_base = 0;
  uint64_t addresses_base = 0;
  uint64_t range_lists_base = 0;
  std::vector<Container> containers;  // By start.

  Entry root() const { return {*this, bytes.offset()}; }
  Bytes text_of(const Value& value) const;
  uint64_t address_of(const Value& value) const;

  // Calls `visit` with each entry and its depth, which is zero for the root.
  template <typename Visit>
  void walk(Visit visit) const {
    size_t depth = 0;
    for (uint64_t offset = bytes.offset(); offset < end;) {
      const Entry entry(*this, offset);
      offset = entry.end();
      if (entry.tag() != Tag::end_of_children) {
        visit(entry, depth);
        if (entry.has_children()) ++depth;
      } else if (depth > 0) {
        --depth;
      }
    }
  }
};

class DebugInfo {
 public:
  // `shared` is of the file that .gnu_debugaltlink names, or null. A damaged unit is left out, and noted in `problems`.
  DebugInfo(Sections sections, const DebugInfo* shared, std::vector<std::string>& problems);

  // For those who want only each unit's first entry. It is quick, and throws for any damage that it meets. No entry
  // has a container().
  explicit DebugInfo(Sections sections);

  const std::vector<Unit>& units() const { return units_; }  // Those of .debug_info.
  const std::vector<Unit>& old_type_units() const { return old_type_units_; }
  const DebugInfo* shared() const { return shared_; }
  Reader reader(Section section) const { return sections_.reader(section); }

  Entry entry_at(uint64_t offset) const;
  std::optional<Entry> type_with(uint64_t signature) const;

  // Any number of entries can point to one long list, which would take time and memory out of all proportion. So
  // whoever reads a list pays for it here, which throws once the file has been read many times over.
  void pay_for(uint64_t bytes) const;

 private:
  std::vector<Unit> read_units(Section section, std::vector<std::string>& problems);
  const std::vector<Abbreviation>& table_at(uint64_t offset);

  Sections sections_;
  const DebugInfo* shared_ = nullptr;
  mutable std::atomic<int64_t> allowance_;
  std::map<uint64_t, std::vector<Abbreviation>> tables_;
  std::vector<Unit> units_;
  std::vector<Unit> old_type_units_;  // Those of .debug_types.
  std::unordered_map<uint64_t, const Unit*> type_units_;
};

// "the DWARF unit at 0x2c is damaged: ..."
std::string damage_in(uint64_t unit_start, const std::exception& error);

}  // namespace binsmith::dwarf
