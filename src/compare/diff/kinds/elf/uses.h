// What a program does with an address once it has taken it.
//
// Whether a table may move depends on whether code steps from it, indexes it or measures from it. So we follow the
// address from each place that holds it: through registers, stack slots and the program's own functions. What is found
// is so, but not all is found: the trail ends where the address is put on the heap.
#pragma once

#include <map>
#include <set>

#include "diff/kinds/elf/graph.h"

namespace binsmith::diff {

struct Referrer {
  NodeId source = no_node;
  const Edge* edge = nullptr;
};

struct Fate {
  std::set<std::pair<Address, bool>> measures;  // Where it is subtracted or put in order, and whether as first operand.
  uint64_t furthest = 0;    // The greatest constant by which it is stepped, indexed or read from, in either direction.
  uint8_t widest_read = 0;  // In bytes.
  bool is_indexed = false;
  std::optional<uint64_t> reach = 0;  // How many bytes from it an index can get at. Empty unless masks bound them all.
  bool escapes = false;  // It is passed on, returned, stored or computed with, and not only read and written through.
};

class Uses {
 public:
  Uses(const Graph& graph, const Budget& clock);

  // The edges that lead to a node, also by its name.
  std::span<const Referrer> referrers(NodeId id) const {
    return std::span(referrers_).subspan(starts_[id], starts_[id + 1] - starts_[id]);
  }

  // The node that an import stands for, if this module has one of its name.
  NodeId meant(NodeId id) const { return meant_[id]; }

  // The code that calls or jumps to a function.
  std::vector<NodeId> callers(NodeId id) const;

  // Whether other modules can name it.
  bool is_exported(NodeId id);

  std::shared_ptr<const program::Body> body_of(const program::Function& function);

  // Of the address that one edge holds, of all that lead to a node, or of the number in a field of code.
  Fate fate_of(const Referrer& referrer);
  Fate fate_of(NodeId id);
  Fate fate_of(const program::Function& function, Address field);

 private:
  friend class Trail;

  void follow(const Referrer& referrer, Fate& fate);

  const Graph& graph_;
  const Budget& clock_;
  std::vector<NodeId> meant_;
  std::optional<std::set<Address>> exports_;
  std::vector<size_t> starts_;
  std::vector<Referrer> referrers_;
  std::map<const program::Function*, std::shared_ptr<const program::Body>> recent_bodies_;
};

// Whether the edge hands its target's address on, as opposed to calling it or reading a fixed part of it.
inline bool takes_address(const Edge& edge) {
  return edge.kind == Link::Kind::address || edge.kind == Link::Kind::pointer ||
         (edge.kind == Link::Kind::access && edge.access_size == 0);
}

}  // namespace binsmith::diff
