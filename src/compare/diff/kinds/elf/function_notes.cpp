#include "diff/kinds/elf/function_notes.h"

#include <fmt/ranges.h>

#include <numeric>

#include "symbols/demangle.h"

namespace binsmith::diff {
namespace {

bool is_readable(Bytes text) { return text.size() >= 4 && printable(text, "\n\t") == text; }

std::string quoted(Bytes text) { return fmt::format("\"{}\"", printable(elide_end(trim(text), 40))); }

}  // namespace

ReferenceChanges::ReferenceChanges(const ProgramPair& programs, Both<NodeId> functions) : programs_(programs) {
  using Keyed = std::pair<uint64_t, const Edge*>;
  Both<std::vector<Keyed>> keys;
  for (const Side side : sides) {
    if (functions[side] == no_node) continue;
    const Graph& graph = programs.graph(side);
    is_named_ |= !programs.symbol(side, functions[side]).empty();
    sizes_[side] = graph[functions[side]].function->size();
    for (const Edge* edge : graph.all_edges(functions[side])) {
      if (graph[edge->target].function != graph[functions[side]].function)
        keys[side].emplace_back(programs.target_key(side, *edge), edge);
    }
    std::ranges::sort(keys[side]);
  }
  are_same_ = std::ranges::equal(keys.a, keys.b, {}, &Keyed::first, &Keyed::first);
  for (const Side side : sides) {
    std::optional<uint64_t> last;
    for (const auto& [key, edge] : keys[side]) {
      if (std::exchange(last, key) != key && !std::ranges::binary_search(keys[other(side)], key, {}, &Keyed::first))
        own_[side].push_back(edge);
    }
    std::ranges::sort(own_[side]);
  }
}

uint64_t ReferenceChanges::weight() const {
  constexpr uint64_t of_a_reference = 32;  // As much as so many bytes.
  const uint64_t growth = std::max(sizes_.a, sizes_.b) - std::min(sizes_.a, sizes_.b);
  const uint64_t weight = growth + of_a_reference * (own_.a.size() + own_.b.size() + (are_same_ ? 0 : 1));
  // What came or went as a whole was often only inlined differently.
  return 1 + weight / (sizes_.a == 0 ? 4 : sizes_.b == 0 ? 16 : 1);
}

std::string ReferenceChanges::text() const {
  const bool is_paired = sizes_.a != 0 && sizes_.b != 0;
  std::vector<std::string> parts;
  if (!is_paired) {
    parts.push_back(fmt::format("{}, {}", sizes_.a == 0 ? "added" : "removed", counted(sizes_.a + sizes_.b, "byte")));
  } else if (!sizes_.same()) {
    parts.push_back(sizes_.b > sizes_.a ? "+" + counted(sizes_.b - sizes_.a, "byte")
                                        : "-" + counted(sizes_.a - sizes_.b, "byte"));
  }
  for (const Side side : {Side::b, Side::a}) {
    const Graph& graph = programs_.graph(side);
    std::vector<std::string> calls;
    std::vector<std::string> strings;
    for (const Edge* edge : own_[side]) {
      const Node::Kind kind = graph[edge->target].kind;
      if (const Bytes text = graph.string_behind(*edge); is_readable(text)) strings.push_back(quoted(text));
      // Without a PLT, a call looks like any other use of a slot.
      if (kind == Node::Kind::slot && !graph[edge->target].name.empty())
        strings.push_back(elide_end(symbols::demangle(graph[edge->target].name), 50));
      if (edge->kind == Link::Kind::control || kind == Node::Kind::stub)
        calls.emplace_back(elide_end(cut(programs_.label(side, Edge{0, edge->target}), '@').first, 50));
    }
    std::ranges::stable_partition(calls, [](const std::string& name) { return !name.starts_with("function_"); });
    const char* tense = !is_paired ? "" : side == Side::b ? "now " : "no longer ";
    if (!calls.empty()) parts.push_back(fmt::format("{}calls {}", tense, some_of(calls)));
    // One without a name is described by a string already.
    if (strings.size() > (is_paired || is_named_ ? 0U : 1U))
      parts.push_back(fmt::format("{}uses {}", tense, some_of(strings, 2)));
  }
  return fmt::to_string(fmt::join(parts, "; "));
}

Describer::Describer(const ProgramPair& programs, Side side)
    : programs_(programs), side_(side), starts_(programs.graph(side).nodes().size() + 2) {
  const Graph& graph = programs.graph(side);
  const auto for_each_use = [&](auto visit) {
    for (NodeId id = 0; id < graph.nodes().size(); ++id) {
      if (graph[id].kind > Node::Kind::cold_part && graph[id].kind != Node::Kind::data) continue;
      for (const Edge& edge : graph[id].edges) visit(edge.target, id);
    }
  };
  for_each_use([&](NodeId target, NodeId) { ++starts_[target + 2]; });
  std::partial_sum(starts_.begin(), starts_.end(), starts_.begin());
  users_.resize(starts_.back());
  for_each_use([&](NodeId target, NodeId user) { users_[starts_[target + 1]++] = user; });
}

// A string that no other function uses tells most, and one that looks like a name is often its __func__.
std::string Describer::own_strings(NodeId function) const {
  const Graph& graph = programs_.graph(side_);
  std::optional<std::tuple<bool, bool, Bytes>> best;
  for (const Edge* edge : graph.all_edges(function)) {
    const Bytes text = graph.string_behind(*edge);
    if (!is_readable(text)) continue;
    const std::span<const NodeId> users = users_of(edge->target);
    const bool is_own = graph[users.front()].function == graph[users.back()].function;
    const bool is_name = contains(text, "_") && std::ranges::all_of(text, is_word_character);
    if (!best || std::pair(is_own, is_name) > std::pair(std::get<0>(*best), std::get<1>(*best)))
      best = {is_own, is_name, text};
  }
  return best ? "uses " + quoted(std::get<2>(*best)) : "";
}

// The nearest that have a name.
std::string Describer::named_callers(NodeId function) const {
  constexpr size_t most_visited = 64;
  const Graph& graph = programs_.graph(side_);
  std::vector<NodeId> seen = {function};
  for (size_t begin = 0, depth = 0; begin < seen.size(); ++depth) {
    std::vector<std::string> names;
    bool is_table = true;
    for (const size_t end = seen.size(); begin < end; ++begin) {
      for (const NodeId part : users_of(seen[begin])) {
        const NodeId user = graph[part].is_code() ? graph.function_of(part) : part;
        if (seen.size() >= most_visited) break;
        if (user == no_node || std::ranges::find(seen, user) != seen.end()) continue;
        seen.push_back(user);
        if (programs_.symbol(side_, user).empty()) continue;
        names.push_back(printable(elide_end(programs_.label(side_, user), 50)));
        is_table &= !graph[user].is_code();
      }
    }
    if (!names.empty())
      return fmt::format("{} {}", depth > 0 ? "reached from" : is_table ? "listed in" : "called by", some_of(names, 1));
  }
  return {};
}

std::string Describer::describe(NodeId function) const {
  std::vector<std::string> parts = {own_strings(function), named_callers(function)};
  std::erase(parts, "");
  return fmt::to_string(fmt::join(parts, ", "));
}

}  // namespace binsmith::diff
