#include "abi/matcher.h"

#include "abi/layout.h"
#include "base/text.h"
#include "symbols/source/names.h"

namespace binsmith::abi {

using namespace dwarf;

namespace {

// Types of functions can fork at each level, and damaged ones can run in a circle. What lies beyond counts as the same.
constexpr int deepest_type = 200;
constexpr int most_steps_for_a_place = 4000;

bool is_typedef(const Type& type) { return type && type->tag() == Tag::typedef_name; }

bool leads_to_typedef(Type type, Bytes name) {
  for (int steps = 0; steps < 16 && is_typedef(type); ++steps, type = without_qualifiers(type_of(*type))) {
    if (type->text(At::name) == name) return true;
  }
  return false;
}

enum class Number : uint8_t { other, boolean, signed_integer, unsigned_integer, enumeration, real, extended, complex };

// By encoding, as names differ among compilers.
Number number_kind_of(const Entry& type) {
  if (type.tag() == Tag::enumeration_type) return Number::enumeration;
  if (type.tag() != Tag::base_type) return Number::other;
  // clang-format off
  switch (type.number(At::encoding)) {  // DW_ATE_*
    case 0x02: return Number::boolean;
    case 0x04: return type.text(At::name) == "long double" ? Number::extended : Number::real;
    case 0x05: case 0x06: return Number::signed_integer;
    case 0x07: case 0x08: case 0x10: return Number::unsigned_integer;
    default: return Number::complex;
  }
  // clang-format on
}

bool is_integral(Number kind) { return kind >= Number::boolean && kind <= Number::enumeration; }

}  // namespace

Route Route::through_pointer() const {
  Route route = *this;
  route.exposure = std::max(exposure, Exposure::by_pointer);
  route.is_behind_pointer = true;
  route.alias.reset();
  return route;
}

Harm Matcher::match(const Type& before, const Type& after, const Route& route) {
  if (route.depth == 0) {
    clock_.check_time();
    steps_left_ = most_steps_for_a_place;
  }
  if (route.depth > deepest_type || --steps_left_ < 0) return Harm::none;
  Route inner = route;
  ++inner.depth;

  const Type old = without_qualifiers(before);
  const Type now = without_qualifiers(after);
  if (is_typedef(old) && is_typedef(now) && old->text(At::name) == now->text(At::name))
    return match_typedefs(*old, *now, inner);
  if (is_typedef(old) && !leads_to_typedef(now, old->text(At::name))) return match(type_of(*old), now, inner);
  if (is_typedef(now)) return match(old, type_of(*now), inner);
  if (old && now) return match_bare(*old, *now, inner);

  const Type other = old ? old : now;
  if (!other || other->tag() == Tag::unspecified_type) return Harm::none;
  return route.is_behind_pointer ? Harm::harmless : Harm::breaking;
}

Harm Matcher::match_typedefs(const Entry& before, const Entry& after, Route route) {
  route.label = after.text(At::name);
  route.alias = after;
  const TypedefChange change{type_of(before), type_of(after), match(type_of(before), type_of(after), route), route.user,
                             route.exposure};
  if (change.harm == Harm::none || route.is_only_a_test) return change.harm;
  if (change.harm == Harm::harmless && after_.home_of(after) == Home::system_header) return Harm::none;
  TypedefChange& known = typedef_changes_.try_emplace(symbols::qualified_name_of(after), change).first->second;
  if (std::pair(known.harm, change.exposure) < std::pair(change.harm, known.exposure)) known = change;
  return Harm::none;
}

Harm Matcher::match_bare(const Entry& before, const Entry& after, Route route) {
  const auto both = [&](auto test) { return test(before.tag()) && test(after.tag()); };
  if (before.tag() == Tag::unspecified_type || after.tag() == Tag::unspecified_type) return Harm::none;  // As `auto`.
  if (both(is_pointer)) return match_pointers(before, after, route);
  if (both(is_compound)) return match_compounds(before, after, route);
  if (both([](Tag tag) { return tag == Tag::subroutine_type; })) {
    // What a callback takes by value, callers must know in full.
    route.is_behind_pointer = false;
    route.alias.reset();
    return match(signature_of(before), signature_of(after), route);
  }
  if (both([](Tag tag) { return tag == Tag::array_type; })) {
    const Array old = array_of(before);
    const Array now = array_of(after);
    return std::max(match(old.element, now.element, route), old.bounds == now.bounds ? Harm::none : Harm::breaking);
  }
  const Number old = number_kind_of(before);
  const Number now = number_kind_of(after);
  if (before_.size_of(before) != after_.size_of(after)) return Harm::breaking;
  if (old == now && before.tag() == after.tag()) return Harm::none;
  return is_integral(old) && is_integral(now) ? Harm::harmless : Harm::breaking;
}

Harm Matcher::match_pointers(const Entry& before, const Entry& after, const Route& route) {
  if ((before.tag() == Tag::ptr_to_member_type) != (after.tag() == Tag::ptr_to_member_type)) return Harm::breaking;
  const Type old = type_of(before);
  const Type now = type_of(after);
  const bool reads_the_same =
      (before.tag() == Tag::pointer_type) == (after.tag() == Tag::pointer_type) && is_const(old) == is_const(now);
  return std::max(match(old, now, route.through_pointer()), reads_the_same ? Harm::none : Harm::harmless);
}

Harm Matcher::match_compounds(const Entry& before, const Entry& after, const Route& route) {
  const Compound& old = before_.compound_of(before, route.label);
  const Compound& now = after_.compound_of(after, route.label);
  if (old.is_enum() != now.is_enum()) return Harm::breaking;
  // The compiler makes this one up, under a name of its choice.
  if (contains(old.name, "__va_list") && contains(now.name, "__va_list")) return Harm::none;

  const bool may_be_opaque = route.is_behind_pointer && !now.is_enum();
  const bool is_visible = old.is_defined && now.is_defined && (!may_be_opaque || old.home != Home::source_file);
  Harm harm = Harm::none;
  if (old.is_named && now.is_named && old.name != now.name) {
    if (without_template_arguments(old.name) != without_template_arguments(now.name)) {
      if (is_visible && old.size != now.size) return Harm::breaking;
      harm = Harm::harmless;
    } else {
      Route test = route;
      test.is_only_a_test = true;
      harm = match_template_arguments(old, now, test);
      if (harm == Harm::breaking) return harm;
    }
  }
  if (!is_visible || route.is_only_a_test) return harm;

  Exposure exposure = route.exposure;
  if (may_be_opaque && exposure < Exposure::perhaps_opaque && after_.seems_opaque(now, route.alias))
    exposure = Exposure::perhaps_opaque;
  const auto [known, is_new] = met_.try_emplace({&old, &now}, exposure);
  if (is_new || exposure < known->second) {
    known->second = exposure;
    waiting_[static_cast<size_t>(exposure)].push_back({&old, &now, route.user, exposure});
  }
  return harm;
}

// Names will not do: what is `array<long int, 3>` to GCC is `array<long, 3UL>` to Clang.
Harm Matcher::match_template_arguments(const Compound& before, const Compound& after, const Route& route) {
  const std::vector<Entry> old = template_arguments_of(before.entry);
  const std::vector<Entry> now = template_arguments_of(after.entry);
  Harm harm = Harm::none;
  for (size_t i = 0; old.size() == now.size() && i < old.size(); ++i) {
    if (old[i].tag() == Tag::template_type_parameter && now[i].tag() == Tag::template_type_parameter)
      harm = std::max(harm, match(type_of(old[i]), type_of(now[i]), route));
  }
  return harm;
}

Harm Matcher::match_results(const Type& before, const Type& after, const Route& route) {
  const Type now = without_typedefs(after);
  const bool is_in_a_register = now && (is_pointer(now->tag()) || is_integral(number_kind_of(*now)));
  return !without_typedefs(before) && is_in_a_register ? Harm::harmless : match(before, after, route);
}

Harm Matcher::match(const Signature& before, const Signature& after, const Route& route) {
  Harm harm = match_results(before.result, after.result, route);
  if (before.parameters.size() != after.parameters.size()) harm = Harm::breaking;
  if (before.is_variadic != after.is_variadic) harm = Harm::breaking;
  for (size_t i = 0; i < std::min(before.parameters.size(), after.parameters.size()); ++i)
    harm = std::max(harm, match(before.parameters[i], after.parameters[i], route));
  return harm;
}

std::optional<CompoundPair> Matcher::next_pair() {
  for (std::deque<CompoundPair>& queue : waiting_) {
    while (!queue.empty()) {
      const CompoundPair pair = queue.front();
      queue.pop_front();
      if (met_.at({pair.before, pair.after}) == pair.exposure) return pair;
    }
  }
  return {};
}

}  // namespace binsmith::abi
