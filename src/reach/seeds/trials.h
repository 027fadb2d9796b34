// Runs inputs on a puppet, and keeps track of which blocks have run and which comparisons are still worth a look.
#pragma once

#include <chrono>
#include <deque>

#include "reach/seeds/sites.h"

namespace binsmith::reach {

struct Trial {
  Puppet::End end = Puppet::End::finished;
  std::vector<Vertex> new_blocks;
  std::vector<Sighting> sightings;  // In the order of time.
};

class Trials {
 public:
  using Watch = std::vector<const Site*>;

  Trials(const Graph& graph, const std::vector<bool>& is_reachable, Puppet& puppet);

  Trial run(Bytes input, const Watch& watch, double seconds);
  void mark_as_run(std::span<const Vertex> blocks);
  uint64_t count() const { return count_; }

  // The sites in blocks that have run.
  Watch sites(const std::function<bool(const Site&)>& is_wanted) const;

  // Whether the site may decide on a way that has never been taken.
  bool is_open(const Site& site) const;

  // Roughly how many instructions that have never run lie behind these blocks.
  uint64_t promise_of(std::span<const Vertex> blocks) const;

 private:
  uint64_t address_of(Vertex block, Address address) const {
    return address + *puppet_.bias_of(graph_.routine_of(block).module);
  }
  void add_sites(Vertex block);

  const Graph& graph_;
  Puppet& puppet_;
  std::vector<bool> is_sought_;  // By block: it has a trap, as it has never run.
  std::unordered_map<uint64_t, Vertex> sought_;
  std::deque<Site> sites_;
  uint64_t count_ = 0;
};

}  // namespace binsmith::reach
