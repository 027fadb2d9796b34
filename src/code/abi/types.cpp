#include "abi/types.h"

#include "base/error.h"
#include "base/text.h"
#include "symbols/source/names.h"

namespace binsmith::abi {

using namespace dwarf;
using symbols::holder_of;

namespace {

bool is_qualifier(Tag tag) {
  return tag == Tag::const_type || tag == Tag::volatile_type || tag == Tag::restrict_type || tag == Tag::atomic_type;
}

template <typename Passes>
Type first_that_stops(Type type, Passes passes) {
  constexpr int longest_chain = 1000;
  for (int steps = 0; type && passes(type->tag()); ++steps, type = type->follow(At::type)) {
    if (steps == longest_chain) throw FormatError("the type at {:#x} is made of itself", type->offset());
  }
  return type;
}

uint64_t bound_of(const Entry& range) {
  const std::optional<Value> last = range.find(At::upper_bound);
  const std::optional<Value> size = last ? last : range.find(At::count);
  const bool is_constant = size && size->bytes.empty() && (size->form < ref_addr || size->form > ref_udata);
  if (!is_constant || size->number == UINT32_MAX) return 0;  // How GCC ends an empty array on a 32-bit machine.
  return size->number + (last ? 1 : 0);
}

std::vector<Entry> children_with_packs_spread(const Entry& parent, Tag pack) {
  std::vector<Entry> spread;
  for (const Entry& child : children_of(parent)) {
    if (child.tag() == pack) {
      std::ranges::copy(child.children(), std::back_inserter(spread));
    } else {
      spread.push_back(child);
    }
  }
  return spread;
}

}  // namespace

bool is_compound(Tag tag) {
  return tag == Tag::structure_type || tag == Tag::class_type || tag == Tag::union_type || tag == Tag::enumeration_type;
}

bool is_pointer(Tag tag) {
  return tag == Tag::pointer_type || tag == Tag::reference_type || tag == Tag::rvalue_reference_type ||
         tag == Tag::ptr_to_member_type;
}

Bytes plain_name_of(const Entry& entry) { return holder_of(entry, At::name).text(At::name); }

std::vector<Entry> children_of(const Entry& parent) {
  std::vector<Entry> children;
  if (!parent.has_children()) return children;
  Entry child(parent.unit(), parent.end());
  for (; child.tag() != Tag::end_of_children; child = Entry(parent.unit(), child.end_of_descendants()))
    children.push_back(child);
  parent.unit().info->pay_for(child.offset() - parent.offset());
  return children;
}

Type type_of(const Entry& entry) { return holder_of(entry, At::type).follow(At::type); }

Type without_qualifiers(Type type) { return first_that_stops(type, is_qualifier); }

Type without_typedefs(Type type) {
  return first_that_stops(type, [](Tag tag) { return is_qualifier(tag) || tag == Tag::typedef_name; });
}

bool is_const(Type type) {
  if (const Type bare = without_typedefs(type); bare && bare->tag() == Tag::array_type) return false;
  type = first_that_stops(
      type, [](Tag tag) { return tag != Tag::const_type && (is_qualifier(tag) || tag == Tag::typedef_name); });
  return type && type->tag() == Tag::const_type;
}

Array array_of(const Entry& type) {
  constexpr int most_dimensions = 32;
  Array array;
  Type inner = type;
  for (int i = 0; i < most_dimensions && inner && inner->tag() == Tag::array_type; ++i) {
    for (const Entry& range : inner->children()) array.bounds.push_back(bound_of(range));
    array.element = inner->follow(At::type);
    inner = without_typedefs(array.element);
  }
  return array;
}

Signature signature_of(const Entry& function) {
  Signature signature{.result = type_of(function)};
  // The declaration has every parameter, where an optimised copy may not. But beside a type unit, GCC leaves only a
  // stub of it. No entry has attribute zero.
  Entry declaration = holder_of(function, At{});
  if (!declaration.has_children()) declaration = symbols::definition_of(function);
  for (const Entry& child : children_with_packs_spread(declaration, Tag::gnu_formal_parameter_pack)) {
    if (child.tag() == Tag::unspecified_parameters) signature.is_variadic = true;
    if (child.tag() != Tag::formal_parameter) continue;
    if (!child.has(At::artificial)) {
      signature.parameters.push_back(type_of(child));
    } else if (!signature.object) {
      signature.object = type_of(child);
    }
  }
  // Alone, "..." stands in C for a function without a prototype.
  if (signature.parameters.empty()) signature.is_variadic = false;
  return signature;
}

std::vector<Entry> template_arguments_of(const Entry& record) {
  std::vector<Entry> arguments = children_with_packs_spread(record, Tag::gnu_template_parameter_pack);
  std::erase_if(arguments, [](const Entry& entry) {
    return entry.tag() != Tag::template_type_parameter && entry.tag() != Tag::template_value_parameter;
  });
  return arguments;
}

std::string spell(const Type& type, bool is_c, const std::string& declarator) {
  std::string text = symbols::spell_type(type, is_c, declarator);
  constexpr std::array<std::pair<std::string_view, std::string_view>, 5> spellings = {{
      {"long long unsigned int", "unsigned long long"},
      {"long unsigned int", "unsigned long"},
      {"short unsigned int", "unsigned short"},
      {"long int", "long"},
      {"short int", "short"},
  }};
  for (const auto& [by_gcc, usual] : spellings) {
    if (has_word(text, by_gcc)) text = replace_all(text, by_gcc, usual);
  }
  return text;
}

std::string spell(const Signature& signature, bool is_c, const std::string& name) {
  std::string list;
  for (const Type& parameter : signature.parameters)
    list.append(list.empty() ? "" : ", ").append(spell(without_qualifiers(parameter), is_c));
  if (signature.is_variadic) list += ", ...";
  return spell(signature.result, is_c, fmt::format("{}({})", name, list.empty() && is_c ? "void" : list));
}

}  // namespace binsmith::abi
