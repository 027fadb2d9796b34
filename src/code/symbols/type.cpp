#include "symbols/type.h"

#include <algorithm>

#include "base/error.h"
#include "symbols/source/names.h"

namespace binsmith::symbols {
namespace {

using dwarf::At;
using dwarf::Tag;

// DW_ATE_*
enum TypeEncoding : uint8_t { boolean_number = 2, floating_number = 4, signed_number, signed_character };

constexpr int deepest_type = 16;  // References can run in a circle.

}  // namespace

Type Type::of(const dwarf::Entry& entry) {
  Type type;
  type.entry_ = holder_of(entry, At::type).follow(At::type);
  for (int depth = 0; type.entry_ && depth < deepest_type; ++depth) {
    const Tag tag = type.entry_->tag();
    if (type.entry_->has(At::signature)) {
      type.entry_ = type.entry_->follow(At::signature);
      continue;
    }
    if (tag == Tag::typedef_name) {
      type.last_typedef_name_ = type.entry_->text(At::name);
      if (type.typedef_name_.empty()) type.typedef_name_ = type.last_typedef_name_;
    } else if (tag != Tag::const_type && tag != Tag::volatile_type && tag != Tag::restrict_type &&
               tag != Tag::atomic_type) {
      break;
    }
    type.is_const_ |= tag == Tag::const_type;
    type.entry_ = type.entry_->follow(At::type);
  }
  return type;
}

Type::Kind Type::kind() const {
  if (!entry_) return Kind::nothing;
  switch (entry_->tag()) {
    case Tag::base_type: {
      const uint64_t encoding = entry_->number(At::encoding);
      return encoding == boolean_number    ? Kind::boolean
             : encoding == floating_number ? Kind::floating
             : encoding >= signed_number   ? Kind::integer
                                           : Kind::other;
    }
    case Tag::enumeration_type: return Kind::enumeration;
    case Tag::pointer_type:
    case Tag::reference_type:
    case Tag::rvalue_reference_type: return Kind::pointer;
    case Tag::structure_type:
    case Tag::class_type:
    case Tag::union_type: return Kind::record;
    case Tag::array_type: return Kind::array;
    case Tag::subroutine_type: return Kind::function;
    default: return Kind::other;
  }
}

bool Type::is_signed() const {
  const uint64_t encoding = entry_ ? entry_->number(At::encoding) : 0;
  return encoding == signed_number || encoding == signed_character;
}

uint64_t Type::size() const {
  uint64_t count = 1;
  Type type = *this;
  for (int depth = 0; type.kind() == Kind::array && depth < deepest_type; ++depth, type = type.inner()) {
    for (const dwarf::Entry& range : type.entry_->children())
      count *= range.has(At::upper_bound) ? range.number(At::upper_bound) + 1 : range.number(At::count);
  }
  if (!type.entry_) return 0;
  return count * (type.kind() == Kind::pointer ? type.entry_->unit().encoding.address_size
                                               : type.entry_->number(At::byte_size));
}

std::string_view Type::name() const {
  return entry_ && entry_->has(At::name) ? entry_->text(At::name) : last_typedef_name_;
}

std::vector<Type::Member> Type::members() const {
  std::vector<Member> members;
  for (const dwarf::Entry& child : kind() == Kind::record ? entry_->children() : std::vector<dwarf::Entry>()) {
    const std::optional<dwarf::Value> place = child.find(At::data_member_location);
    const bool is_computed = place && !place->bytes.empty();
    if ((child.tag() != Tag::member && child.tag() != Tag::inheritance) || is_computed || child.has(At::declaration))
      continue;
    Member& member = members.emplace_back(Member{child.text(At::name), of(child)});
    member.is_bit_field = child.has(At::bit_size);
    member.bits = member.is_bit_field ? child.number(At::bit_size) : 8 * member.type.size();
    member.first_bit = 8 * (place ? place->number : 0) + child.number(At::data_bit_offset);
    // DWARF 3 counts from the top of the word.
    if (child.has(At::bit_offset))
      member.first_bit += 8 * child.number(At::byte_size) - child.number(At::bit_offset) - member.bits;
  }
  return members;
}

std::vector<std::pair<std::string_view, int64_t>> Type::enumerators() const {
  std::vector<std::pair<std::string_view, int64_t>> all;
  for (const dwarf::Entry& child : kind() == Kind::enumeration ? entry_->children() : std::vector<dwarf::Entry>()) {
    if (child.tag() == Tag::enumerator)
      all.emplace_back(child.text(At::name), static_cast<int64_t>(child.number(At::const_value)));
  }
  return all;
}

std::string_view Type::enumerator_of(int64_t value) const {
  try {
    const std::vector<std::pair<std::string_view, int64_t>> all = enumerators();
    const auto found = std::ranges::find(all, value, &std::pair<std::string_view, int64_t>::second);
    return found != all.end() ? found->first : "";
  } catch (const FormatError&) {
    return "";
  }
}

}  // namespace binsmith::symbols
