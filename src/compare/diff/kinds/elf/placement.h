#pragma once

#include "diff/kinds/elf/program_pair.h"

namespace binsmith::diff {

// Where each node of one side went. The two programs must already be known to have the same nodes and edges.
class Placement {
 public:
  Placement(const ProgramPair& programs, Side side);

  // A move that could change what the program does.
  struct Doubt {
    NodeId node = no_node;
    std::string reason;
  };

  Side side() const { return side_; }
  const Graph& graph() const { return programs_.graph(side_); }
  const Graph& other_graph() const { return programs_.graph(other(side_)); }
  Uses& uses() const { return programs_.uses(side_); }
  std::string label(NodeId id) const {
    return graph()[id].name.empty() ? programs_.label(side_, Edge{0, id}) : programs_.label(side_, id);
  }

  // Those with an address, which come first.
  NodeId count() const { return static_cast<NodeId>(places_.size()); }

  // A constant's twin is where the same edges lead. no_node if there is none.
  NodeId twin(NodeId id) const { return places_[id].twin; }
  uint64_t shift(NodeId id) const { return places_[id].shift; }

  // Whether code or data holds its address, and does not only read or write it in place.
  bool is_taken(NodeId id) const { return places_[id].is_taken; }

  // A variable or table with a twin: not code, nor a string or number that linkers put where they like.
  bool is_variable(NodeId id) const;

  // Whether it follows the node before it as its twin follows that one's.
  bool keeps_neighbour(NodeId id) const { return id > 0 && twin(id - 1) != no_node && shift(id - 1) == shift(id); }

  // Whether an address into the node only reaches, through masked indexes, bytes that all moved with it.
  bool moves_with_its_reach(NodeId id, uint64_t offset, const Fate& fate) const;

  bool has_local_symbols() const { return has_local_symbols_; }

  // The first node that lies elsewhere on the other side, and the first table that stands for two there.
  std::optional<NodeId> moved() const { return moved_; }
  std::optional<NodeId> split() const { return split_; }

 private:
  struct Place {
    uint64_t shift = 0;
    NodeId twin = no_node;
    bool is_taken = false;
  };

  void pair_unused_statics();
  void place(NodeId id, NodeId twin, uint64_t shift);

  const ProgramPair& programs_;
  Side side_;
  std::vector<Place> places_;
  std::optional<NodeId> moved_;
  std::optional<NodeId> split_;
  bool has_local_symbols_ = false;
};

// Whether it is read-only and holds nothing but strings.
bool is_text(const Node& node);

// The largest power of two that divides it.
inline uint64_t alignment_of(Address address) { return address & -address; }

}  // namespace binsmith::diff
