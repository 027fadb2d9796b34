// Names the cause of each change between two programs.
#include "base/text.h"
#include "diff/kinds/elf/data_findings.h"
#include "diff/kinds/elf/function_findings.h"
#include "diff/kinds/elf/go.h"
#include "diff/suspects/members.h"

namespace binsmith::diff {
namespace {

void report_unpaired(const ProgramPair& programs, const ProgramChanges& changes, Difference& out) {
  constexpr size_t most = 4;
  for (const Side side : sides) {
    const std::vector<NodeId>& ids = changes.unpaired[side];
    std::vector<std::string> names(ids.size());
    for (size_t at = 0; at < std::min(most, ids.size()); ++at) names[at] = programs.label(side, Edge{0, ids[at]});
    if (!ids.empty())
      part_of(out, section_of(programs.node(side, ids.front())))
          .add_consequence(Cause::layout, fmt::format("only in {}: {}", label(side), some_of(names, most)));
  }
}

void report_order(const ProgramPair& programs, const ProgramChanges& changes, Difference& out) {
  const auto& swapped = changes.swapped_functions ? changes.swapped_functions : changes.swapped_data;
  // Compilers order functions by what is in them, so a change of code explains any order.
  if (!swapped || !changes.functions.empty()) return;
  if (out.any([](const Finding& finding) { return finding.cause == Cause::link_order; })) return;
  const auto [first, second] = *swapped;
  const std::string summary = fmt::format("{} comes before {} in A, and after it in B", programs.label(Side::a, first),
                                          programs.label(Side::a, second));
  Difference& part = part_of(out, section_of(programs.node(Side::a, first)));
  // Variables that alone changed places look the same as code that indexes into the other one.
  if (changes.swapped_functions) {
    part.add(Cause::link_order, summary);
  } else {
    part.add_consequence(Cause::layout, summary);
  }
}

}  // namespace

Rewritten compare_programs(const Scope& scope, const ProgramPair& programs, Difference& out) {
  const ProgramChanges changes = find_changes(programs, scope.clock());
  Rewritten rewritten = report_data(scope, programs, changes, out);
  if (!changes.unwinding.empty()) {
    std::vector<std::string> names(changes.unwinding.size());
    for (size_t at = 0; at < std::min<size_t>(3, names.size()); ++at)
      names[at] = programs.label(Side::a, changes.unwinding[at]);
    part_of(out, ".eh_frame").add(Cause::data, "the unwind or exception tables of " + some_of(names)).is_vague = true;
  }
  report_unpaired(programs, changes, out);
  report_order(programs, changes, out);
  report_functions(scope, programs, changes, out);
  compare_go_tables(programs, rewritten, out);
  constexpr size_t most_edited_share = 20;
  if (changes.functions.size() * most_edited_share >= changes.function_count && !changes.functions.empty() &&
      !programs.is_excerpt())
    suspect_the_toolchain(out);
  return rewritten;
}

}  // namespace binsmith::diff
