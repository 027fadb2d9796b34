#include "diff/kinds/elf/data_findings.h"

#include "base/text.h"
#include "diff/kinds/elf/go.h"
#include "diff/kinds/elf/string_proofs.h"
#include "diff/kinds/elf/suspects.h"
#include "diff/kinds/leaves.h"

namespace binsmith::diff {
namespace {

using Kind = Node::Kind;

constexpr size_t most_data_findings = 100;

std::string used_by(const ProgramPair& programs, const DataChange& change) {
  std::vector<NodeId> users;
  for (const NodeId id : change.users) {
    const NodeId function = programs.graph(Side::a).function_of(id);
    users.push_back(function != no_node ? function : id);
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
std::optional<Both<Bytes>> first_other_strings(Both<Bytes> bytes) {
  const size_t start = bytes.a.substr(0, common_prefix(bytes.a, bytes.b)).rfind('\0') + 1;
  const Both<Bytes> strings = bytes.map([&](Bytes side) { return until_nul(clamped(side, start)); });
  const auto is_text = [](Bytes text) { return printable(text, "\n\t\r\x1b") == text; };
  const bool is_long_enough = std::max(strings.a.size(), strings.b.size()) >= (start == 0 ? 2U : 4U);
  return !strings.same() && is_long_enough && strings.all(is_text) ? std::optional(strings) : std::nullopt;
}

// For text that lies among other bytes, perhaps after its length.
std::optional<Both<Bytes>> words_at_difference(Both<Bytes> bytes) {
  const auto is_printable = [](char c) { return c >= ' ' && c <= '~'; };
  const size_t first = common_prefix(bytes.a, bytes.b);
  const Both<Bytes> words = bytes.map([&](Bytes side) {
    const char* at = side.begin() + std::min(first + 1, side.size());
    return Bytes(std::find_if_not(std::reverse_iterator(at), side.rend(), is_printable).base(),
                 std::find_if_not(at, side.end(), is_printable));
  });
  return words.all([](Bytes text) { return text.size() >= 10; }) && !words.same() ? std::optional(words) : std::nullopt;
}

Finding describe_data(const Scope& scope, const ProgramPair& programs, const DataChange& change, Patience& patience) {
  const Both<const Node*> nodes{&programs.node(Side::a, change.nodes.a), &programs.node(Side::b, change.nodes.b)};
  const std::string name = nodes.a->kind == Kind::constant && programs.symbol(Side::a, change.nodes.a).empty()
                               ? ""
                               : elide_end(programs.label(Side::a, change.nodes.a), 100) + ": ";
  Finding finding{Cause::data};
  const std::optional<Both<Bytes>> strings =
      change.pointer.empty() && nodes.a->edges.empty() ? first_other_strings(change.bytes) : std::nullopt;
  if (strings) {
    finding = {Cause::string, Role::root,
               change_text({fmt::format("\"{}\"", strings->a), fmt::format("\"{}\"", strings->b)})};
  } else if (!change.pointer.empty()) {
    finding.summary = change.pointer;
  } else if (const std::optional<Both<Bytes>> words = words_at_difference(change.bytes)) {
    finding.summary = change_text(*words);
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
  if (patience.lasts()) {
    const std::optional<Guess> guess =
        patience.count(strings ? guess_string(scope, *strings) : guess_node(scope, programs, change.nodes));
    if (guess && !strings && !guess->values.a.empty()) finding.summary = guess->values.a;
    blame(guess, finding);
  }
  finding.is_vague = !strings && nodes.a->name.empty() && (!change.pointer.empty() || change.bytes.a.size() > 64);
  finding.summary = name + finding.summary + used_by(programs, change);
  return finding;
}

// The tables whose rows only changed places. Each row's strings would otherwise be held against those of another.
std::set<NodeId> report_reordered_tables(const ProgramPair& programs, const ProgramChanges& changes, Difference& out) {
  constexpr size_t most_tried = 1000;
  std::set<NodeId> tried;
  std::set<NodeId> reordered;
  const auto consider = [&](Both<NodeId> ids) {
    const Node& table = programs.node(Side::a, ids.a);
    if (table.is_code() || ids.b == no_node || tried.size() >= most_tried || !tried.insert(ids.a).second) return;
    const size_t rows = reordered_rows(programs, ids);
    if (rows == 0) return;
    reordered.insert(ids.a);
    part_of(out, section_of(table))
        .add(Cause::data, fmt::format("{}: a table with the same {} in another order", programs.label(Side::a, ids.a),
                                      counted(rows, "row")))
        .suspect = Cause::unsorted;
  };
  for (const DataChange& change : changes.data) {
    if (change.is_in_the_margin) continue;
    for (const NodeId user : change.users) consider({user, programs.partner(Side::a, user)});
    if (!first_other_strings(change.bytes) || !programs.node(Side::a, change.nodes.a).edges.empty())
      consider(change.nodes);
  }
  return reordered;
}

// Whether all that differs is the length behind the address of a string that changed.
bool differs_only_in_lengths(const ProgramPair& programs, const DataChange& change) {
  if (!change.pointer.empty() || programs.node(Side::a, change.nodes.a).edges.empty() || change.bytes.same())
    return false;
  return for_both([&](Side side) {
           const Node& holder = programs.node(side, change.nodes[side]);
           std::string bytes(holder.bytes);
           for (const Edge& edge : holder.edges) {
             const Node& target = programs.node(side, edge.target);
             if (target.kind != Kind::constant || edge.at + 8 >= bytes.size()) continue;
             bytes.resize(std::max<size_t>(bytes.size(), edge.at + 16));
             if (Reader(Bytes(bytes).substr(edge.at + 8), "a length").u64() ==
                 until_nul(clamped(target.bytes, edge.offset)).size())
               bytes.replace(edge.at + 8, 8, "a length");
           }
           return bytes;
         })
      .same();
}

// Rust keeps the line and column of each possible panic in a record.
bool moves_a_panic(const ProgramPair& programs, const DataChange& change) {
  constexpr size_t line_offset = 16;
  constexpr size_t record_size = 24;
  return change.pointer.empty() && common_prefix(change.bytes.a, change.bytes.b) >= line_offset &&
         std::ranges::all_of(sides, [&](Side side) {
           const Node& record = programs.node(side, change.nodes[side]);
           return record.size == record_size && record.edges.size() == 1 && record.edges.front().at == 0 &&
                  programs.graph(side).string_behind(record.edges.front()).ends_with(".rs");
         });
}

}  // namespace

Rewritten report_data(const Scope& scope, const ProgramPair& programs, const ProgramChanges& changes, Difference& out) {
  const std::vector<std::vector<Proof>> proofs = prove_strings(scope, programs, changes.data);
  const std::set<NodeId> reordered = report_reordered_tables(programs, changes, out);
  const auto is_reordered = [&](NodeId id) { return reordered.contains(id); };
  const GoDescriptions go_descriptions(programs.graph(Side::a));
  std::set<NodeId> users;
  for (const DataChange& change : changes.data) users.insert(change.users.begin(), change.users.end());
  const auto has_new_string = [&](const DataChange& change) { return users.contains(change.nodes.a); };
  const auto may_hold_missed_addresses = [&](const DataChange& change) {
    return !programs.is_exact() && !programs.is_excerpt() && !changes.functions.empty() &&
           programs.node(Side::a, change.nodes.a).name.empty() && !first_other_strings(change.bytes);
  };
  Rewritten rewritten;
  size_t reported = 0;
  Patience patience;
  std::vector<const DataChange*> marginal;
  std::vector<const Node*> moved_panics;
  for (size_t at = 0; at < changes.data.size(); ++at) {
    scope.clock().check_time();
    const DataChange& change = changes.data[at];
    const Node& a = programs.node(Side::a, change.nodes.a);
    if (!proofs[at].empty()) {
      add_proofs(proofs[at], part_of(out, section_of(a)));
      for (const Side side : sides) rewritten[side].insert(change.nodes[side]);
    } else if (is_reordered(change.nodes.a) ||
               (!change.users.empty() && std::ranges::all_of(change.users, is_reordered))) {
      continue;
    } else if (change.is_in_the_margin || may_hold_missed_addresses(change) || go_descriptions.include(a) ||
               (has_new_string(change) && differs_only_in_lengths(programs, change))) {
      marginal.push_back(&change);
    } else if (moves_a_panic(programs, change)) {
      moved_panics.push_back(&a);
    } else if (++reported <= most_data_findings) {
      Difference& part = part_of(out, section_of(a));
      part.findings.push_back(describe_data(scope, programs, change, patience));
      if (part.findings.back().cause == Cause::data && !change.bytes.same() && scope.options().wants_detail)
        part.add_view(programs.label(Side::a, change.nodes.a), hex_diff(scope, change.bytes));
    }
  }
  if (!moved_panics.empty())
    part_of(out, section_of(*moved_panics.front()))
        .add(Cause::data,
             fmt::format("only the line numbers of {} changed, the first in {}", counted(moved_panics.size(), "panic"),
                         programs.label(Side::a, moved_panics.front()->edges.front())));
  if (reported > most_data_findings)
    out.add(Cause::data, fmt::format("{} changed", counted(reported - most_data_findings, "more object"))).is_vague =
        true;
  if (marginal.empty()) return rewritten;
  const std::string others = marginal.size() > 1 ? fmt::format(" (and {} more)", with_commas(marginal.size() - 1)) : "";
  part_of(out, section_of(programs.node(Side::a, marginal.front()->nodes.a)))
      .add_consequence(Cause::layout, describe_data(scope, programs, *marginal.front(), patience).summary + others);
  return rewritten;
}

}  // namespace binsmith::diff
