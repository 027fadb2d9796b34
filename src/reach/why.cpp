#include "reach/why.h"

#include <algorithm>
#include <numeric>
#include <queue>
#include <ranges>
#include <set>

#include "base/error.h"
#include "base/text.h"

namespace binsmith::reach {
namespace {

struct Cost {
  uint32_t inferred = 0;
  uint32_t observed = 0;
  uint32_t links = 0;

  auto operator<=>(const Cost&) const = default;

  Cost after(const Link& link) const {
    return {inferred + (link.evidence == Evidence::inferred ? 1 : 0),
            observed + (link.evidence == Evidence::observed ? 1 : 0), links + 1};
  }
};

struct Arrival {
  std::optional<Cost> cost;
  uint32_t from = no_index;
  const Link* link = nullptr;
};

// The cheapest way to each node, by Dijkstra's method from all entries at once.
std::vector<Arrival> arrivals_in(const Result& result) {
  std::vector<Arrival> arrivals(result.nodes.size());
  using Waiting = std::pair<Cost, uint32_t>;
  std::priority_queue<Waiting, std::vector<Waiting>, std::greater<>> queue;
  for (const Harness& harness : result.harnesses) {
    arrivals[harness.entry].cost = Cost();
    queue.emplace(Cost(), harness.entry);
  }
  while (!queue.empty()) {
    const auto [cost, from] = queue.top();
    queue.pop();
    if (cost != arrivals[from].cost) continue;
    for (const Link& link : result.nodes[from].links) {
      // An inlined node has the links of all its copies, those in unreachable hosts too.
      if (!result.nodes[link.to].is_reachable()) continue;
      Arrival& known = arrivals[link.to];
      if (known.cost && *known.cost <= cost.after(link)) continue;
      known = {cost.after(link), from, &link};
      queue.emplace(cost.after(link), link.to);
    }
  }
  return arrivals;
}

size_t edit_distance(std::string_view a, std::string_view b) {
  std::vector<size_t> row(b.size() + 1);
  std::iota(row.begin(), row.end(), 0);
  for (const char c : a) {
    size_t diagonal = row[0]++;
    for (size_t at = 1; at < row.size(); ++at)
      diagonal = std::exchange(row[at], std::min({row[at] + 1, row[at - 1] + 1, diagonal + (c == b[at - 1] ? 0 : 1)}));
  }
  return row.back();
}

std::vector<std::string> names_near(const Result& result, std::string_view name) {
  const std::string wanted = lower_case(name);
  const size_t slack = 1 + (wanted.size() / 5);
  std::set<std::tuple<bool, size_t, std::string>> near;
  for (const Node& node : result.nodes) {
    const std::string known = lower_case(node.name);
    const size_t gap = std::max(known.size(), wanted.size()) - std::min(known.size(), wanted.size());
    const size_t distance = gap <= slack ? edit_distance(known, wanted) : gap;
    if (!known.empty() && (distance <= slack || contains(known, wanted)))
      near.emplace(node.fold != Fold::none, distance, node.name);
  }
  const auto names = near | std::views::elements<2>;
  return {names.begin(), names.end()};
}

std::vector<uint32_t> nodes_named(const Result& result, std::string_view name) {
  const std::optional<uint64_t> address = name.starts_with("0x") ? parse_number(name.substr(2), 16) : std::nullopt;
  std::vector<uint32_t> found;
  for (uint32_t index = 0; index < result.nodes.size(); ++index) {
    const Node& node = result.nodes[index];
    if (node.label() == name || node.symbol == name || (node.kind != Node::Kind::inlined && node.address == address))
      found.push_back(index);
  }
  std::ranges::stable_partition(found, [&](uint32_t index) { return result.nodes[index].is_reachable(); });

  // A function and its inlined copies are one to the reader.
  std::set<std::pair<std::string, Position>> seen;
  std::erase_if(found, [&](uint32_t index) {
    const Node& node = result.nodes[index];
    return node.position.line != 0 && !seen.emplace(node.name, node.position).second;
  });
  return found;
}

}  // namespace

std::vector<Route> routes_to(const Result& result, std::string_view name) {
  const std::vector<uint32_t> found = nodes_named(result, name);
  if (found.empty()) {
    const std::vector<std::string> near = names_near(result, name);
    throw Error("no function is named {}{}", name, near.empty() ? "" : "; near it: " + some_of(near, 5));
  }
  const std::vector<Arrival> arrivals = arrivals_in(result);
  std::vector<Route> routes;
  for (const uint32_t function : found) {
    Route& route = routes.emplace_back(Route{.function = function});
    if (!arrivals[function].cost) continue;
    for (route.entry = function; arrivals[route.entry].link != nullptr; route.entry = arrivals[route.entry].from)
      route.links.push_back(*arrivals[route.entry].link);
    std::ranges::reverse(route.links);
  }
  return routes;
}

void add_paths_to_sinks(Result& result) {
  if (result.sinks.empty()) return;
  const std::vector<Arrival> arrivals = arrivals_in(result);
  for (SinkCall& sink : result.sinks) {
    for (uint32_t node = sink.function; node != no_index; node = arrivals[node].from) sink.path.push_back(node);
    std::ranges::reverse(sink.path);
  }
}

}  // namespace binsmith::reach
