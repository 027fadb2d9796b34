#include "symbols/source/names.h"

#include <algorithm>
#include <array>

#include "base/error.h"
#include "base/text.h"
#include "symbols/demangle.h"

namespace binsmith::symbols {

using namespace dwarf;

namespace {

// References can run in a circle.
constexpr int longest_chain = 16;

std::optional<Entry> next_in_chain(const Entry& entry) {
  for (const At reference : {At::abstract_origin, At::specification, At::signature}) {
    if (std::optional<Entry> next = entry.follow(reference)) return next;
  }
  return {};
}

Bytes text_of(const Entry& entry, At attribute) { return holder_of(entry, attribute).text(attribute); }
uint64_t number_of(const Entry& entry, At attribute) { return holder_of(entry, attribute).number(attribute); }
std::optional<Entry> type_of(const Entry& entry) { return holder_of(entry, At::type).follow(At::type); }

// A definition can stand outside of its class or namespace, so it is the declaration that counts. No entry has
// attribute zero, so that finds the last.
std::optional<Entry> container_of(const Entry& entry) { return holder_of(entry, At{}).container(); }

// Spells types from the inside out, as C declares them: `declarator` is what stands around the name so far.
class TypeSpeller {
 public:
  explicit TypeSpeller(bool is_c) : is_c_(is_c) {}

  std::string spell(const std::optional<Entry>& type, const std::string& declarator = "") {
    if (!type) return joined("void", declarator);
    if (steps_left_ == 0) return joined("?", declarator);
    --steps_left_;
    const auto inner = [&](const std::string& wider) { return spell(type->follow(At::type), wider); };
    // clang-format off
    switch (type->tag()) {
      case Tag::pointer_type: return inner("*" + declarator);
      case Tag::reference_type: return inner("&" + declarator);
      case Tag::rvalue_reference_type: return inner("&&" + declarator);
      case Tag::ptr_to_member_type: return inner(spell(type->follow(At::containing_type)) + "::*" + declarator);
      case Tag::const_type: return qualified(*type, "const", declarator);
      case Tag::volatile_type: return qualified(*type, "volatile", declarator);
      case Tag::atomic_type: return qualified(*type, "_Atomic", declarator);
      case Tag::restrict_type: return inner(declarator);
      case Tag::array_type: return inner(enclosed(declarator) + bounds_of(*type));
      case Tag::subroutine_type: return inner(enclosed(declarator) + parameter_list_of(*type));
      default: return joined(name_of(*type), declarator);
    }
    // clang-format on
  }

  std::vector<Parameter> parameters_of(const Entry& function) {
    std::vector<Parameter> parameters;
    const auto add = [&](const Entry& entry) {
      if (entry.tag() != Tag::formal_parameter || number_of(entry, At::artificial) != 0) return;
      parameters.push_back({spell(type_of(entry)), std::string(text_of(entry, At::name))});
    };
    for (const Entry& child : function.children()) {
      add(child);
      if (child.tag() == Tag::gnu_formal_parameter_pack) std::ranges::for_each(child.children(), add);
      // Alone, it stands in C for a function without a prototype.
      if (child.tag() == Tag::unspecified_parameters && (!is_c_ || !parameters.empty()))
        parameters.push_back({"...", ""});
    }
    return parameters;
  }

 private:
  static std::string joined(std::string_view type, std::string_view declarator) {
    return fmt::format("{}{}{}", type, declarator.empty() ? "" : " ", declarator);
  }

  static std::string enclosed(const std::string& declarator) {
    const bool is_indirect = declarator.starts_with('*') || declarator.starts_with('&') || contains(declarator, "::*");
    return is_indirect && !declarator.starts_with('[') ? "(" + declarator + ")" : declarator;
  }

  static std::string bounds_of(const Entry& array) {
    std::string bounds;
    for (const Entry& child : array.children()) {
      const std::optional<Value> last = child.find(At::upper_bound);
      const std::optional<Value> size = last ? last : child.find(At::count);
      const bool is_constant = size && size->bytes.empty() && (size->form < ref_addr || size->form > ref_udata);
      bounds += is_constant ? fmt::format("[{}]", size->number + (last ? 1 : 0)) : "[]";
    }
    return bounds;
  }

  // A qualifier follows the star of a pointer, even with other qualifiers between them.
  static bool is_pointer(std::optional<Entry> type) {
    for (int steps = 0; type && steps < longest_chain; ++steps, type = type->follow(At::type)) {
      const Tag tag = type->tag();
      if (tag != Tag::const_type && tag != Tag::volatile_type && tag != Tag::atomic_type && tag != Tag::restrict_type)
        return tag == Tag::pointer_type || tag == Tag::ptr_to_member_type;
    }
    return false;
  }

  std::string qualified(const Entry& type, std::string_view qualifier, const std::string& declarator) {
    const std::optional<Entry> inner = type.follow(At::type);
    // GCC qualifies both an array and its elements.
    if (inner && inner->tag() == Tag::array_type) {
      const std::optional<Entry> element = inner->follow(At::type);
      if (element && element->tag() == type.tag()) return spell(inner, declarator);
    }
    return is_pointer(inner) ? spell(inner, joined(qualifier, declarator))
                             : joined(qualifier, spell(inner, declarator));
  }

  std::string parameter_list_of(const Entry& function) {
    std::string list;
    for (const Parameter& parameter : parameters_of(function))
      list.append(list.empty() ? "" : ", ").append(parameter.type);
    return fmt::format("({})", is_c_ && function.children().empty() ? "void" : list);
  }

  std::string name_of(const Entry& type) const {
    const Bytes name = text_of(type, At::name);
    if (name.empty()) return "{unnamed type}";
    if (!is_c_) return qualified_name_of(type);
    if (type.tag() == Tag::structure_type) return joined("struct", name);
    if (type.tag() == Tag::union_type) return joined("union", name);
    return type.tag() == Tag::enumeration_type ? joined("enum", name) : std::string(name);
  }

  bool is_c_;
  int steps_left_ = 256;  // Types too can run in a circle, and fork on the way.
};

}  // namespace

Entry holder_of(Entry entry, At attribute) {
  for (int steps = 0; steps < longest_chain; ++steps) {
    const std::optional<Entry> next = entry.has(attribute) ? std::nullopt : next_in_chain(entry);
    if (!next) return entry;
    entry = *next;
  }
  throw FormatError("the entry at {:#x} is its own origin", entry.offset());
}

Bytes linkage_name_of(const Entry& entry) {
  const Bytes name = text_of(entry, At::linkage_name);
  return name.empty() ? text_of(entry, At::mips_linkage_name) : name;
}

bool is_in_c(const Entry& entry) {
  constexpr std::array<uint64_t, 5> dialects = {0x01, 0x02, 0x0c, 0x1d, 0x2c};  // DW_LANG_C*
  return std::ranges::count(dialects, entry.unit().root().number(At::language)) > 0;
}

std::string qualified_name_of(const Entry& entry) {
  Bytes inner = text_of(entry, At::name);
  std::string name(inner);
  std::optional<Entry> outer = container_of(entry);
  for (int steps = 0; outer && steps < longest_chain; ++steps, outer = container_of(*outer)) {
    const Bytes linkage_name = outer->tag() == Tag::subprogram ? linkage_name_of(*outer) : Bytes();
    if (!linkage_name.empty()) return fmt::format("{}::{}", demangle(linkage_name), name);
    Bytes part = text_of(*outer, At::name);
    if (part.empty() && outer->tag() == Tag::name_space) part = "(anonymous namespace)";
    if (part.empty()) part = inner.starts_with("operator()") ? "{lambda}" : "{unnamed type}";
    name = fmt::format("{}::{}", part, name);
    inner = part;
  }
  return name;
}

std::string spell_type(const std::optional<Entry>& type, bool is_c, const std::string& declarator) {
  return TypeSpeller(is_c).spell(type, declarator);
}

Entry definition_of(Entry entry) {
  for (int steps = 0; steps < longest_chain; ++steps) {
    const std::optional<Entry> origin = entry.follow(At::abstract_origin);
    if (!origin) break;
    entry = *origin;
  }
  return entry;
}

Identity identify(const Entry& function) {
  Identity identity{.symbol = linkage_name_of(function), .is_external = number_of(function, At::external) != 0};
  if (identity.symbol.empty()) {
    identity.symbol = text_of(function, At::name);
    identity.qualified_name = qualified_name_of(function);
  }

  // GCC gives the place of a lambda only for its class.
  const Entry placed = number_of(function, At::decl_line) != 0 ? function : container_of(function).value_or(function);
  const Entry with_file = holder_of(placed, At::decl_file);
  identity.unit = &with_file.unit();
  if (!with_file.find(At::decl_file) || placed.tag() == Tag::name_space) return identity;
  identity.declared = {static_cast<uint32_t>(with_file.number(At::decl_file)),
                       static_cast<uint32_t>(number_of(placed, At::decl_line)),
                       static_cast<uint32_t>(number_of(placed, At::decl_column))};
  return identity;
}

void read_signature(const Entry& entry, SourceFunction& function) {
  const Entry definition = definition_of(entry);
  TypeSpeller speller(is_in_c(entry) || is_in_c(definition));
  function.return_type = speller.spell(type_of(entry));
  function.parameters = speller.parameters_of(definition);
}

}  // namespace binsmith::symbols
