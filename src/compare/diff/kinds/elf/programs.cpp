// Names the cause of each change between two programs.
#include "base/text.h"
#include "diff/kinds/elf/string_proofs.h"
#include "diff/kinds/leaves.h"
#include "symbols/demangle.h"

namespace binsmith::diff {
namespace {

using Kind = Node::Kind;
using Status = FunctionChange::Status;

constexpr size_t most_data_findings = 100;

std::string_view section_of(const Node& node) { return node.region->section->name; }

Difference function_node(const Scope& scope, const ProgramPair& programs, Both<NodeId> ids) {
  Difference result{.kind = Difference::Kind::function, .function = std::make_unique<FunctionChange>()};
  FunctionChange& change = *result.function;
  change.status = ids.a == no_node ? Status::added : ids.b == no_node ? Status::removed : Status::changed;
  for (const Side side : {Side::b, Side::a}) {
    if (ids[side] == no_node) continue;
    const Node& node = programs.node(side, ids[side]);
    change.addresses[side] = programs.graph(side).program().shown(node.address);
    result.sizes[side] = node.function->size();
    if (!node.name.empty()) change.name = symbols::demangle(node.name);
    result.names.a = change.name.empty() ? programs.label(side, ids[side]) : change.name;
  }
  result.names.b = result.names.a;
  const bool shows_code =
      scope.options().wants_detail && (change.status == Status::changed || scope.options().absent_is_empty);
  if (shows_code) attempt(result, [&] { result.unified_diff = function_diff(scope, programs, ids); });
  return result;
}

void report_functions(const Scope& scope, const ProgramPair& programs, const ProgramChanges& changes, Difference& out) {
  if (changes.functions.empty()) return;
  std::vector<Difference> nodes(changes.functions.size());
  parallel_for(nodes.size(), [&](size_t at) { nodes[at] = function_node(scope, programs, changes.functions[at]); });
  // Those with names first, and among them those whose size changed most.
  std::ranges::stable_sort(nodes, {}, [](const Difference& node) {
    return std::tuple(node.function->status, node.function->name.empty(),
                      ~(std::max(node.sizes.a, node.sizes.b) - std::min(node.sizes.a, node.sizes.b)));
  });

  const Both<NodeId> first = changes.functions.front();
  const Side side = first.a != no_node ? Side::a : Side::b;
  Difference& part = part_of(out, section_of(programs.node(side, first[side])));
  constexpr size_t most_named = 8;
  for (const Status status : {Status::changed, Status::added, Status::removed}) {
    std::vector<std::string> names;
    for (const Difference& node : nodes) {
      if (node.function->status == status)
        names.push_back(names.size() < most_named ? elide_end(node.names.a, 100) : "");
    }
    if (names.empty()) continue;
    const std::string count =
        status == Status::changed
            ? fmt::format("{} of {} changed", with_commas(names.size()), counted(changes.function_count, "function"))
            : fmt::format("{} {}", counted(names.size(), "function"), status == Status::added ? "added" : "removed");
    part.add(Cause::code, fmt::format("{}: {}", count, some_of(names, most_named)));
  }
  std::ranges::move(nodes, std::back_inserter(out.details));
}

std::string used_by(const ProgramPair& programs, const DataChange& change) {
  std::vector<NodeId> users;
  for (const NodeId id : change.users) {
    const program::Function* function = programs.node(Side::a, id).function;
    users.push_back(function != nullptr ? programs.graph(Side::a).node_at(function->address()) : id);
  }
  std::ranges::sort(users);
  users.erase(std::ranges::unique(users).begin(), users.end());
  constexpr size_t most = 5;
  std::vector<std::string> names(users.size());
  for (size_t at = 0; at < std::min(most, users.size()); ++at)
    names[at] = elide_end(programs.label(Side::a, users[at]), 100);
  return names.empty() ? "" : ", used by " + some_of(names, most);
}

// The two strings in which the bytes first differ, if that is where they do.
std::optional<Both<Bytes>> differing_strings(Both<Bytes> bytes) {
  const size_t start = bytes.a.substr(0, common_prefix(bytes.a, bytes.b)).rfind('\0') + 1;
  const Both<Bytes> strings = bytes.map([&](Bytes side) { return until_nul(clamped(side, start)); });
  const auto is_text = [](Bytes text) { return printable(text, "\n\t\r\x1b") == text; };
  const bool is_long_enough = std::max(strings.a.size(), strings.b.size()) >= (start == 0 ? 2U : 4U);
  return !strings.same() && is_long_enough && strings.all(is_text) ? std::optional(strings) : std::nullopt;
}

Finding describe_data(const ProgramPair& programs, const DataChange& change) {
  const Both<const Node*> nodes{&programs.node(Side::a, change.nodes.a), &programs.node(Side::b, change.nodes.b)};
  const std::string name = nodes.a->kind == Kind::constant && nodes.a->name.empty()
                               ? ""
                               : elide_end(programs.label(Side::a, change.nodes.a), 100) + ": ";
  Finding finding{Cause::data};
  const std::optional<Both<Bytes>> strings =
      change.pointer.empty() && nodes.a->edges.empty() ? differing_strings(change.bytes) : std::nullopt;
  if (strings) {
    finding = {Cause::string, Role::root,
               change_text({fmt::format("\"{}\"", strings->a), fmt::format("\"{}\"", strings->b)})};
  } else if (!change.pointer.empty()) {
    finding.summary = change.pointer;
  } else if (nodes.a->size != nodes.b->size &&
             (nodes.a->has_exact_size || change.bytes.same() || change.bytes.a.empty())) {
    finding.summary = fmt::format("{} → {}", with_commas(nodes.a->size), counted(nodes.b->size, "byte"));
  } else {
    // Zeros at the end are left out, so the shorter goes on with them.
    size_t first = common_prefix(change.bytes.a, change.bytes.b);
    const Bytes longer = change.bytes.a.size() > change.bytes.b.size() ? change.bytes.a : change.bytes.b;
    if (first == std::min(change.bytes.a.size(), change.bytes.b.size()))
      first = std::min(longer.find_first_not_of('\0', first), longer.size());
    const size_t word = first / 8 * 8;
    const auto shown =
        change.bytes.map([&](Bytes bytes) { return fmt::format("{:0<16}", to_hex(clamped(bytes, word, 8))); });
    finding.summary =
        fmt::format("bytes {} → {}{}", shown.a, shown.b, word > 0 ? fmt::format(" at offset {}", word) : "");
  }
  finding.summary = name + finding.summary + used_by(programs, change);
  return finding;
}

Rewritten report_data(const Scope& scope, const ProgramPair& programs, const ProgramChanges& changes, Difference& out) {
  const std::vector<std::vector<Proof>> proofs = prove_strings(scope, programs, changes.data);
  Rewritten rewritten;
  size_t reported = 0;
  std::vector<const DataChange*> marginal;
  for (size_t at = 0; at < changes.data.size(); ++at) {
    scope.clock().check_time();
    const DataChange& change = changes.data[at];
    const Node& a = programs.node(Side::a, change.nodes.a);
    if (!proofs[at].empty()) {
      add_proofs(proofs[at], part_of(out, section_of(a)));
      for (const Side side : sides) rewritten[side].insert(change.nodes[side]);
    } else if (change.is_in_the_margin) {
      marginal.push_back(&change);
    } else if (++reported <= most_data_findings) {
      Difference& part = part_of(out, section_of(a));
      part.findings.push_back(describe_data(programs, change));
      if (part.findings.back().cause == Cause::data && !change.bytes.same())
        part.add_view(programs.label(Side::a, change.nodes.a), hex_diff(scope, change.bytes));
    }
  }
  if (reported > most_data_findings)
    out.add(Cause::data, fmt::format("{} changed", counted(reported - most_data_findings, "more object")));
  if (marginal.empty()) return rewritten;
  const std::string others = marginal.size() > 1 ? fmt::format(" (and {} more)", with_commas(marginal.size() - 1)) : "";
  part_of(out, section_of(programs.node(Side::a, marginal.front()->nodes.a)))
      .add_consequence(Cause::layout, describe_data(programs, *marginal.front()).summary + others);
  return rewritten;
}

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
    part_of(out, ".eh_frame").add(Cause::data, "the unwind or exception tables of " + some_of(names));
  }
  report_unpaired(programs, changes, out);
  report_order(programs, changes, out);
  report_functions(scope, programs, changes, out);
  return rewritten;
}

}  // namespace binsmith::diff
