#include "reach/seeds/trials.h"

#include <algorithm>
#include <unordered_set>

namespace binsmith::reach {

Trials::Trials(const Graph& graph, const std::vector<bool>& is_reachable, Puppet& puppet)
    : graph_(graph), puppet_(puppet), is_sought_(graph.edges.size()) {
  for (Vertex vertex = 0; vertex < graph.blocks.size(); ++vertex) {
    const Block& block = graph.blocks[vertex];
    const Routine& routine = graph.routine_of(vertex);
    const bool is_followed = routine.fold == Fold::none || routine.fold == Fold::standard_library;
    if (!is_reachable[vertex] || block.size == 0 || block.is_sanitizers || !is_followed ||
        !puppet.bias_of(routine.module))
      continue;
    if (block.coverage == Coverage::run) add_sites(vertex);
    if (block.coverage != Coverage::not_run || routine.fold != Fold::none) continue;
    is_sought_[vertex] = true;
    sought_[address_of(vertex, block.address)] = vertex;
    puppet.set_lasting_trap(address_of(vertex, block.address));
  }
}

// The standard library's templates compare strings on the program's behalf.
void Trials::add_sites(Vertex block) {
  for (const Site& site : sites_in(graph_, block)) {
    if (site.is_text() || graph_.routine_of(block).fold == Fold::none) sites_.push_back(site);
  }
}

void Trials::mark_as_run(std::span<const Vertex> blocks) {
  for (const Vertex block : blocks) {
    if (!is_sought_[block]) continue;
    is_sought_[block] = false;
    sought_.erase(address_of(block, graph_.blocks[block].address));
    puppet_.lift_lasting_trap(address_of(block, graph_.blocks[block].address));
    add_sites(block);
  }
}

// Each sighting costs two stops, or about as much as a hundredth of a fork.
Trial Trials::run(Bytes input, const Watch& watch, double seconds) {
  constexpr uint32_t most_turns = 6, most_shared_turns = 48;
  std::unordered_map<uint64_t, std::pair<const Site*, uint32_t>> watched;
  std::vector<uint64_t> traps;
  for (const Site* site : watch) watched[traps.emplace_back(address_of(site->block, site->address))] = {site, 0};
  Trial trial;
  count_ += 1;
  trial.end = puppet_.run(input, traps, seconds, [&](uint64_t address, const Stop& stop) {
    if (const auto block = sought_.find(address); block != sought_.end()) trial.new_blocks.push_back(block->second);
    const auto found = watched.find(address);
    if (found == watched.end()) return false;
    auto& [site, turns] = found->second;
    trial.sightings.emplace_back(sight(*site, stop, address - site->address)).turn = turns++;
    return turns < (site->is_shared() || watch.size() <= 4 ? most_shared_turns : most_turns);
  });
  return trial;
}

Trials::Watch Trials::sites(const std::function<bool(const Site&)>& is_wanted) const {
  Watch watch;
  for (const Site& site : sites_) {
    if (is_wanted(site)) watch.push_back(&site);
  }
  return watch;
}

// A switch checks its range in one block, and jumps in the next. And two branches may use one comparison.
bool Trials::is_open(const Site& site) const {
  const auto leads_on = [&](Vertex block) {
    return graph_.blocks[block].decisions > 0 && std::ranges::any_of(graph_.edges[block], [&](const Edge& edge) {
             return edge.from == graph_.blocks[block].last() && is_sought_[edge.to];
           });
  };
  return leads_on(site.block) || std::ranges::any_of(graph_.edges[site.block], [&](const Edge& edge) {
           return edge.kind == Edge::Kind::flow &&
                  (graph_.blocks[edge.to].decisions > 1 || graph_.blocks[edge.to].instructions == 1) &&
                  leads_on(edge.to);
         });
}

uint64_t Trials::promise_of(std::span<const Vertex> blocks) const {
  constexpr size_t most_blocks = 2000;
  std::vector<Vertex> met(blocks.begin(), blocks.end());
  std::unordered_set<Vertex> seen;
  uint64_t instructions = 0;
  for (size_t next = 0; next < met.size() && next < blocks.size() + most_blocks; ++next) {
    if (is_sought_[met[next]]) instructions += graph_.blocks[met[next]].instructions;
    for (const Edge& edge : graph_.edges[met[next]]) {
      if ((is_sought_[edge.to] || !graph_.is_block(edge.to)) && seen.insert(edge.to).second) met.push_back(edge.to);
    }
  }
  return instructions;
}

}  // namespace binsmith::reach
