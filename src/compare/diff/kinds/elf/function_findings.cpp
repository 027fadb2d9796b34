#include "diff/kinds/elf/function_findings.h"

#include "diff/kinds/elf/function_diff.h"
#include "diff/kinds/elf/function_notes.h"
#include "diff/kinds/elf/suspects.h"
#include "symbols/demangle.h"

namespace binsmith::diff {
namespace {

using Status = FunctionChange::Status;

struct ChangedFunction {
  Both<NodeId> ids{};
  Difference node;

  FunctionChange& change() const { return *node.function; }
  Side newest() const { return ids.b != no_node ? Side::b : Side::a; }
};

// All that it takes to rank it.
ChangedFunction weigh_function(const Scope& scope, const ProgramPair& programs, Both<NodeId> ids) {
  scope.clock().check_time();
  Difference result{.kind = Difference::Kind::function, .function = std::make_unique<FunctionChange>()};
  FunctionChange& change = *result.function;
  change.status = ids.a == no_node ? Status::added : ids.b == no_node ? Status::removed : Status::changed;
  for (const Side side : sides) {
    if (ids[side] == no_node) continue;
    const Node& node = programs.node(side, ids[side]);
    change.addresses[side] = programs.graph(side).program().shown(node.address);
    result.sizes[side] = node.function->size();
    if (change.name.empty()) change.name = symbols::demangle(programs.symbol(side, ids[side]));
  }
  const Side side = ids.a != no_node ? Side::a : Side::b;
  result.names.a = result.names.b = change.name.empty() ? programs.label(side, ids[side]) : change.name;

  const ReferenceChanges references(programs, ids);
  change.weight = references.weight();
  const bool may_line_up = change.status == Status::changed && references.are_same() &&
                           (result.sizes.same() || names_its_source(programs, Side::a, ids.a));
  if (!may_line_up) return {ids, std::move(result)};
  FunctionDiff diff(scope, programs, ids);
  change.is_only_line_numbers = diff.is_only_line_numbers();
  if (change.is_only_line_numbers) {
    change.weight = 0;
  } else if (diff.has_other_condition()) {
    // The smallest fixes turn one < into <=, and nothing else would tell them from a field that moved.
    constexpr uint64_t of_a_condition = 100;
    change.weight += of_a_condition;
    change.change = "tests another condition";
  }
  return {ids, std::move(result)};
}

void describe_functions(const Scope& scope, const ProgramPair& programs, std::span<ChangedFunction> functions) {
  Both<std::optional<Describer>> describers;
  for (const ChangedFunction& function : functions) {
    const Side side = function.newest();
    if (function.change().name.empty() && !describers[side]) describers[side].emplace(programs, side);
  }
  const Options& options = scope.options();
  parallel_for(functions.size(), [&](size_t at) {
    scope.clock().check_time();
    const Both<NodeId> ids = functions[at].ids;
    Difference& node = functions[at].node;
    FunctionChange& change = *node.function;
    const Side side = functions[at].newest();
    if (change.name.empty()) change.description = describers[side]->describe(ids[side]);
    if (change.change.empty()) change.change = ReferenceChanges(programs, ids).text();
    const bool shows_code = options.wants_detail && (change.status != Status::removed || options.absent_is_empty);
    change.source = programs.source_line(side, programs.node(side, ids[side]).address);
    const bool finds_line = change.status == Status::changed && !change.source.empty();
    if (!shows_code && !finds_line) return;
    attempt(node, [&] {
      FunctionDiff diff(scope, programs, ids);
      if (finds_line) change.source = diff.source_line();
      if (shows_code) node.unified_diff = diff.unified();
    });
  });
}

// One that nearly all of the changed functions have. A string's length can change how its users are inlined, so in a
// few it does not show.
std::optional<Guess> guess_functions(const Scope& scope, const ProgramPair& programs, const ProgramChanges& changes) {
  std::optional<Guess> first;
  size_t misses = 0;
  for (const Both<NodeId> ids : changes.functions) {
    const std::optional<Guess> guess =
        ids.a != no_node && ids.b != no_node ? guess_node(scope, programs, ids) : std::nullopt;
    if (!guess && ++misses > std::min<size_t>(changes.functions.size() / 4, 64)) return std::nullopt;
    if (!first) first = guess;
  }
  return first;
}

void sum_up(const ProgramPair& programs, const ProgramChanges& changes, std::span<const ChangedFunction> functions,
            const std::optional<Guess>& guess, Difference& part) {
  constexpr size_t most_named = 8;
  const auto add = [&](auto is_wanted, auto say_count) {
    std::vector<std::string> names;
    uint64_t weight = 0;
    for (const ChangedFunction& function : functions) {
      if (!is_wanted(function.change())) continue;
      names.push_back(names.size() < most_named ? elide_end(function.node.names.a, 100) : "");
      weight += function.change().weight;
    }
    if (names.empty()) return;
    Finding& finding =
        part.add(Cause::code, fmt::format("{}: {}", say_count(names.size()), some_of(names, most_named)));
    finding.weight = weight;
    blame(guess, finding);
  };
  const auto changed = [&](size_t count) {
    return programs.is_excerpt()
               ? counted(count, "function") + " changed"
               : fmt::format("{} of {} changed", with_commas(count), counted(changes.function_count, "function"));
  };
  const auto folded = static_cast<size_t>(
      std::ranges::count_if(functions, [](const ChangedFunction& each) { return each.change().is_only_line_numbers; }));
  const auto is_edited = [](const FunctionChange& each) { return each.status == Status::changed && each.weight > 0; };
  add(is_edited, [&](size_t count) {
    return changed(count) + (folded > 0 ? fmt::format(", and {} only in line numbers", with_commas(folded)) : "");
  });
  if (std::ranges::none_of(functions, is_edited, &ChangedFunction::change))
    add(std::mem_fn(&FunctionChange::is_only_line_numbers),
        [&](size_t count) { return changed(count) + ", only in line numbers"; });
  for (const Status status : {Status::added, Status::removed}) {
    add([&](const FunctionChange& each) { return each.status == status; },
        [&](size_t count) { return counted(count, "function") + (status == Status::added ? " added" : " removed"); });
  }
}

}  // namespace

void report_functions(const Scope& scope, const ProgramPair& programs, const ProgramChanges& changes, Difference& out) {
  if (changes.functions.empty()) return;
  std::vector<ChangedFunction> functions(changes.functions.size());
  parallel_for(functions.size(),
               [&](size_t at) { functions[at] = weigh_function(scope, programs, changes.functions[at]); });
  std::vector<ChangedFunction*> order;
  order.reserve(functions.size());
  for (ChangedFunction& function : functions) order.push_back(&function);
  std::ranges::stable_sort(order, std::greater(), [](const ChangedFunction* each) { return each->change().weight; });
  std::vector<ChangedFunction> ranked;
  ranked.reserve(order.size());
  for (ChangedFunction* function : order) ranked.push_back(std::move(*function));

  const Both<NodeId> first = changes.functions.front();
  const Side side = first.a != no_node ? Side::a : Side::b;
  sum_up(programs, changes, ranked, guess_functions(scope, programs, changes),
         part_of(out, section_of(programs.node(side, first[side]))));
  const size_t described = scope.options().wants_detail ? ranked.size() : std::min(described_functions, ranked.size());
  attempt(out, [&] { describe_functions(scope, programs, std::span(ranked).first(described)); });
  out.details.reserve(out.details.size() + ranked.size());
  for (ChangedFunction& function : ranked) out.details.push_back(std::move(function.node));
}

}  // namespace binsmith::diff
