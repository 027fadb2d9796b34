// The greedy choice: the function that adds most, then the one that adds most after that. What a function adds only
// shrinks, so its last figure is a bound, and only the leader needs working out again.
#include "reach/targets.h"

#include <fmt/core.h>

#include <algorithm>
#include <queue>
#include <set>

#include "base/text.h"
#include "symbols/demangle.h"

namespace binsmith::reach {
namespace {

constexpr size_t most_targets = 20;

std::string declaration(std::string_view type, std::string_view name) {
  if (const size_t pointer = type.find("(*)"); pointer != std::string_view::npos && !contains(type, "<"))
    return fmt::format("{}{}{}", type.substr(0, pointer + 2), name, type.substr(pointer + 2));
  return fmt::format("{}{}{}", type,
                     type.empty() || name.empty() || type.ends_with('*') || type.ends_with('&') ? "" : " ", name);
}

std::string declaration_of(const Node& node) {
  if (node.return_type.empty())
    return node.symbol.starts_with("_Z") ? symbols::demangle_with_parameters(node.symbol) : node.label();
  std::string parameters;
  for (const auto& [type, name] : node.parameters) {
    if (name != "this") parameters += (parameters.empty() ? "" : ", ") + declaration(type, name);
  }
  return fmt::format("{}({})", declaration(node.return_type, node.label()), parameters);
}

// What a project links in has no debug information, or comes from a folder of other people's code.
bool is_own(const Result& result, const Node& node) {
  if (node.position.file == no_index) return false;
  const std::string& path = result.files[node.position.file];
  return !path.starts_with("/usr/include/") &&
         std::ranges::none_of(std::array{"/third_party/", "/third-party/", "/3rdparty/", "/vendor/", "/_deps/",
                                         "/subprojects/", "/.cargo/", "/vcpkg/", "/.conan"},
                              [&](const char* folder) { return contains(path, folder); });
}

}  // namespace

std::vector<Target> find_targets(const Result& result, const Successors& calls, const std::vector<uint32_t>& startup,
                                 const std::function<bool(const Node&)>& is_wanted) {
  const std::vector<Node>& nodes = result.nodes;
  std::vector<bool> is_taken(nodes.size());
  std::vector<Weight> weights(nodes.size());
  std::set<std::string_view> reached_inline;
  for (size_t id = 0; id < nodes.size(); ++id) {
    is_taken[id] = nodes[id].is_reachable();
    if (!is_taken[id] && nodes[id].counts()) weights[id] = {nodes[id].instructions};
    if (is_taken[id] && nodes[id].kind == Node::Kind::inlined) reached_inline.insert(nodes[id].symbol);
  }
  const std::vector<Weight> bounds = reachable_sums(calls, weights);
  const std::set<uint32_t> unfit(startup.begin(), startup.end());
  std::priority_queue<std::pair<std::pair<bool, uint64_t>, uint32_t>> queue;
  for (uint32_t id = 0; id < nodes.size(); ++id) {
    if (weights[id][0] > 0 && nodes[id].is_exported && !unfit.contains(id) && is_wanted(nodes[id]) &&
        !reached_inline.contains(nodes[id].symbol))
      queue.emplace(std::pair(is_own(result, nodes[id]), bounds[id][0]), id);
  }

  std::vector<Target> targets;
  while (!queue.empty() && targets.size() < most_targets) {
    Target target{queue.top().second};
    queue.pop();
    if (is_taken[target.function]) continue;
    std::vector<uint32_t> added = {target.function};
    is_taken[target.function] = true;
    for (size_t next = 0; next < added.size(); ++next) {
      const Node& node = nodes[added[next]];
      target.instructions += weights[added[next]][0];
      target.functions += node.counts() ? 1 : 0;
      target.complexity += node.counts() ? node.complexity : 0;
      for (const uint32_t to : calls[added[next]]) {
        if (!is_taken[to]) added.push_back(to);
        is_taken[to] = true;
      }
    }
    const std::pair rank(is_own(result, nodes[target.function]), target.instructions);
    if (queue.empty() || rank >= queue.top().first) {
      target.signature = declaration_of(nodes[target.function]);
      targets.push_back(std::move(target));
      continue;
    }
    for (const uint32_t id : added) is_taken[id] = false;
    queue.emplace(rank, target.function);
  }
  return targets;
}

}  // namespace binsmith::reach
