// Turns each harness's graph into the result's nodes, and merges what harnesses share.
#pragma once

#include <map>

#include "reach/graph/graph.h"
#include "reach/sums.h"

namespace binsmith::reach {

class Catalogue {
 public:
  // The innermost unfolded source function at an address, and the place within it.
  struct Frame {
    uint32_t node = 0;
    Position position;
    bool is_folded = false;  // There is none, and this is the compiled function.
  };

  Catalogue(Result& result, const ScopePatterns& scope) : result_(result), scope_(scope) {}

  // Adds a harness's nodes and links, and gives its totals. The next two then answer for this graph.
  Totals add(const Graph& graph, uint32_t harness, const std::vector<bool>& is_reachable);
  uint32_t node_of(const Routine& routine) const { return nodes_[routine.entry]; }

  // If the address has no line, the nearest one before it from `earliest` on is taken.
  Frame frame_at(const Routine& routine, Address address, Address earliest = UINT64_MAX);

  // The place of an address as it is seen from another: if it is in a function inlined there, the place of that call.
  Position position_from(const Routine& routine, Address address, Address viewer);

  // Fills in the callers, the sums and the totals. Returns the calls of compiled functions and tables, without those
  // into logging and run-times.
  const Successors& finish();

 private:
  uint32_t node_for(std::string key, bool may_repeat, bool& is_new);
  Position position_of(uint32_t module, Position position);
  void describe_source(uint32_t module, const symbols::SourceFunction& function, Node& node);
  void add_module(const Module& module);
  void add_routine(const Routine& routine, bool is_reachable);
  void measure(const Routine& routine, Node& node) const;
  uint32_t inlined_node(const Routine& host, uint32_t scope);
  void add_inlined(const Routine& routine, bool is_reachable);
  void add_tables(const std::vector<bool>& is_reachable);
  void add_links(const Routine& routine);
  void link(uint32_t from, Link link);
  void note(Node& node, bool is_reachable, Coverage coverage) const;

  Result& result_;
  const ScopePatterns& scope_;
  std::unordered_map<std::string, uint32_t> keys_;
  std::unordered_map<std::string, uint32_t> files_;
  std::vector<std::vector<std::pair<uint32_t, uint32_t>>> run_blocks_;  // By node: each block's index and instructions.
  Successors calls_;

  // Of the graph in hand.
  const Graph* graph_ = nullptr;
  uint32_t harness_ = 0;
  std::vector<uint32_t> modules_;
  std::vector<uint32_t> nodes_;                       // By the vertex of an entry or a table.
  std::vector<std::vector<uint32_t>> inlined_nodes_;  // By module and source function.
  std::vector<std::vector<uint32_t>> file_numbers_;   // By module and file.
  std::vector<bool> has_types_;                       // By module.
  std::vector<bool> is_taken_;                        // By node.
};

}  // namespace binsmith::reach
