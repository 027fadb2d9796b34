#include "symbols/source/unit_code.h"

#include <algorithm>

#include "base/error.h"

namespace binsmith::symbols {

using namespace dwarf;

namespace {

Position call_of(const Entry& inlined) {
  if (!inlined.find(At::call_file)) return {};
  return {static_cast<uint32_t>(inlined.number(At::call_file)), static_cast<uint32_t>(inlined.number(At::call_line)),
          static_cast<uint32_t>(inlined.number(At::call_column))};
}

std::vector<UnitScope> read_scopes(const Unit& unit, std::span<const Range> code) {
  std::vector<UnitScope> scopes;
  std::vector<uint32_t> enclosing = {no_index};  // The scope that the entries of each depth lie in.
  unit.walk([&](const Entry& entry, size_t depth) {
    enclosing.resize(depth + 1);
    // A function that is defined within another is not part of its code.
    const uint32_t parent = entry.tag() == Tag::subprogram ? no_index : enclosing.back();
    enclosing.push_back(parent);
    const bool is_inlined = entry.tag() == Tag::inlined_subroutine && parent != no_index;
    if (entry.tag() != Tag::subprogram && !is_inlined) return;

    std::vector<Range> ranges = ranges_of(entry);
    std::erase_if(ranges, [&](const Range& range) { return !is_kept(range, code); });
    if (ranges.empty() && !is_inlined) return;
    enclosing.back() = static_cast<uint32_t>(scopes.size());
    scopes.push_back({{.parent = parent, .called_at = call_of(entry)}, entry, std::move(ranges)});
  });
  return scopes;
}

std::vector<Identity> identify_functions(std::vector<UnitScope>& scopes) {
  std::vector<Identity> functions;
  std::map<std::pair<const Unit*, uint64_t>, uint32_t> by_definition;
  for (UnitScope& scope : scopes) {
    const Entry definition = definition_of(scope.entry);
    const auto [known, is_new] = by_definition.try_emplace({&definition.unit(), definition.offset()}, functions.size());
    scope.scope.function = known->second;
    if (is_new) functions.push_back(identify(definition));
  }
  return functions;
}

}  // namespace

UnitCode read_unit_code(const Unit& unit, std::span<const Range> code) {
  UnitCode found;
  const Tag tag = unit.root().tag();
  if (tag != Tag::compile_unit && tag != Tag::skeleton_unit) return found;
  try {
    found.sequences = LineTable(unit).sequences();
    std::erase_if(found.sequences,
                  [&](const Sequence& rows) { return !is_kept({rows.front().address, rows.back().address}, code); });
    std::vector<UnitScope> scopes = read_scopes(unit, code);
    found.functions = identify_functions(scopes);
    found.scopes = std::move(scopes);
  } catch (const FormatError& error) {
    found.problem = damage_in(unit.start, error);
  }
  return found;
}

}  // namespace binsmith::symbols
