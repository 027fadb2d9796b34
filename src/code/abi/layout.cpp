#include "abi/layout.h"

#include <algorithm>
#include <set>

#include "base/error.h"
#include "base/leb128.h"
#include "symbols/source/names.h"

namespace binsmith::abi {

using namespace dwarf;

namespace {

// Offsets before DWARF 3, and slots to this day, are expressions of one operation with the number as its operand.
uint64_t constant_of(const Entry& entry, At attribute) {
  const Value value = entry.find(attribute).value_or(Value{});
  if (value.bytes.empty()) return value.number;
  enum Operation : uint8_t { constu = 0x10, plus_uconst = 0x23 };  // DW_OP_*
  Reader in(value.bytes, "an offset");
  const uint8_t operation = in.u8();
  return operation == constu || operation == plus_uconst ? read_leb128(in) : 0;
}

uint64_t bit_offset_of(const Entry& member, Build& build) {
  if (member.has(At::data_bit_offset)) return member.number(At::data_bit_offset);
  const uint64_t start = 8 * constant_of(member, At::data_member_location);
  if (!member.has(At::bit_offset)) return start;
  // The older way counts from the most significant bit of the word that holds the field.
  const uint64_t from_top = member.number(At::bit_offset);
  if (member.unit().encoding.order == std::endian::big) return start + from_top;
  const uint64_t word = member.has(At::byte_size) ? member.number(At::byte_size) : build.size_of(type_of(member));
  return start + 8 * word - from_top - member.number(At::bit_size);
}

class LayoutReader {
 public:
  explicit LayoutReader(Build& build) : build_(build) {}

  Layout read(const Entry& record) {
    add_children(record, 0, 0);
    return std::move(layout_);
  }

 private:
  void add_children(const Entry& record, uint64_t start, int depth) {
    if (depth > 200) throw FormatError("the type at {:#x} holds itself", record.offset());
    note_alignment(record);
    for (const Entry& child : children_of(record)) {
      const bool is_static = child.has(At::declaration) || child.has(At::external);
      if (child.tag() == Tag::member && !is_static) add_member(child, start, depth);
      if (child.tag() == Tag::inheritance) add_base(child);
      if (child.tag() == Tag::subprogram && child.number(At::virtuality) != 0) add_virtual_function(child);
    }
  }

  void add_member(const Entry& entry, uint64_t start, int depth) {
    note_alignment(entry);
    Member member{.name = std::string(entry.text(At::name)),
                  .type = type_of(entry),
                  .bit_offset = start + bit_offset_of(entry, build_),
                  .bit_size = entry.number(At::bit_size)};
    // Clang describes a bit-field that fills its type as a plain member.
    if (member.bit_size != 0 && member.bit_size == 8 * build_.size_of(member.type)) member.bit_size = 0;
    if (member.name.starts_with("_vptr") && entry.has(At::artificial))
      member = {.kind = Member::Kind::vtable_pointer, .name = "vtable pointer", .bit_offset = member.bit_offset};
    if (!member.name.empty()) {
      layout_.members.push_back(std::move(member));
    } else if (const Type inner = without_typedefs(member.type); inner && is_compound(inner->tag())) {
      add_children(inner->follow(At::signature).value_or(*inner), member.bit_offset, depth + 1);
    }
  }

  void add_base(const Entry& entry) {
    const Type type = without_typedefs(type_of(entry));
    if (!type || !is_compound(type->tag())) return;
    const bool is_virtual = entry.number(At::virtuality) != 0;
    layout_.members.push_back({.kind = is_virtual ? Member::Kind::virtual_base : Member::Kind::base,
                               .name = without_template_arguments(build_.compound_of(*type).name),
                               .type = type,
                               .bit_offset = is_virtual ? 0 : bit_offset_of(entry, build_)});
  }

  void add_virtual_function(const Entry& entry) {
    const Bytes name = entry.text(At::name);
    if (name.starts_with('~')) {
      layout_.has_virtual_destructor = true;
    } else if (entry.has(At::vtable_elem_location)) {
      layout_.virtual_functions.push_back(
          {entry, name, symbols::linkage_name_of(entry), constant_of(entry, At::vtable_elem_location)});
    }
  }

  void note_alignment(const Entry& entry) {
    layout_.stated_alignment = std::max(layout_.stated_alignment, entry.number(At::alignment));
  }

  Build& build_;
  Layout layout_;
};

// Calls `visit` with each member of `layout`, and once with those of each record that `visit` returns.
template <typename Visit>
void visit_nested(const Layout& layout, Build& build, Visit visit) {
  std::set<const Compound*> seen;
  for (std::vector<Layout> pending = {layout}; !pending.empty();) {
    const Layout current = std::move(pending.back());
    pending.pop_back();
    for (const Member& member : current.members) {
      const Compound* inner = visit(member);
      if (inner != nullptr && seen.insert(inner).second) pending.push_back(layout_of(*inner, build));
    }
  }
}

bool is_base(const Member& member) {
  return member.kind == Member::Kind::base || member.kind == Member::Kind::virtual_base;
}

}  // namespace

bool Layout::has_bases() const { return std::ranges::any_of(members, is_base); }

Layout layout_of(const Compound& record, Build& build) { return LayoutReader(build).read(record.entry); }

uint64_t natural_alignment_of(const Layout& layout, Build& build) {
  uint64_t alignment = 1;
  visit_nested(layout, build, [&](const Member& member) -> const Compound* {
    if (member.type) alignment = std::max(alignment, member.type->number(At::alignment));
    Type type = without_typedefs(member.type);
    if (type && type->tag() == Tag::array_type) type = without_typedefs(array_of(*type).element);
    if (!type || !is_compound(type->tag()) || type->tag() == Tag::enumeration_type) {
      alignment = std::max(alignment, build.size_of(type));
      return nullptr;
    }
    const Compound& inner = build.compound_of(*type);
    alignment = std::max(alignment, layout_of(inner, build).stated_alignment);
    return &inner;
  });
  return alignment;
}

std::optional<std::vector<VirtualFunction>> inherited_functions_of(const Layout& layout, Build& build) {
  std::vector<VirtualFunction> functions;
  bool is_complete = true;
  visit_nested(layout, build, [&](const Member& member) -> const Compound* {
    if (!is_base(member)) return nullptr;
    const Compound& base = build.compound_of(*member.type);
    is_complete = is_complete && base.is_defined;
    std::ranges::copy(layout_of(base, build).virtual_functions, std::back_inserter(functions));
    return &base;
  });
  return is_complete ? std::optional(std::move(functions)) : std::nullopt;
}

std::vector<Member> inherited_members_of(const std::vector<Member>& members, Build& build) {
  constexpr size_t most_bases = 100;
  std::vector<Member> bases;
  std::ranges::copy_if(members, std::back_inserter(bases),
                       [](const Member& m) { return m.kind == Member::Kind::base; });
  std::vector<Member> inherited;
  for (size_t i = 0; i < std::min(bases.size(), most_bases); ++i) {
    for (Member& member : layout_of(build.compound_of(*bases[i].type), build).members) {
      member.bit_offset += bases[i].bit_offset;
      if (member.kind == Member::Kind::data) inherited.push_back(member);
      if (member.kind == Member::Kind::base) bases.push_back(member);
    }
  }
  return inherited;
}

std::string without_template_arguments(std::string_view name) {
  std::string stem;
  int depth = 0;
  for (const char c : name) {
    if (c == '<') ++depth;
    if (depth == 0) stem += c;
    if (c == '>' && depth > 0) --depth;
  }
  return stem;
}

}  // namespace binsmith::abi
