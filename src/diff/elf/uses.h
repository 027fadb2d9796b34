// What a program does with an address once it has taken it.
//
// "/build/x/main.c" is a record of the build if it goes to __assert_fail, and an input if it goes to fopen. So we
// follow the address from each place that holds it: through registers, stack slots and the program's own functions.
// What is found is so, but not all is found: the trail ends where the address is put on the heap.
#pragma once

#include <array>
#include <map>
#include <set>

#include "diff/elf/graph.h"

namespace binsmith::diff {

struct Referrer {
  NodeId source = no_node;
  const Edge* edge = nullptr;
};

struct Call {
  std::string_view callee;  // Empty if it has no name.
  size_t argument = 0;
  bool is_entered = false;       // The trail goes on within it.
  std::array<Bytes, 6> strings;  // The arguments that are constant strings.
};

struct Fate {
  std::vector<Call> calls;
  std::set<std::pair<Address, bool>> measures;  // Where it is subtracted or put in order, and whether as first operand.
  uint64_t furthest = 0;    // The greatest constant by which it is stepped, indexed or read from, in either direction.
  uint8_t widest_read = 0;  // In bytes.
  bool is_indexed = false;
  bool is_read_bytewise = false;

  bool is_lost = false;  // It or what it points at is returned, or kept where the trail does not lead.
  bool escapes = false;  // It is passed on, returned, stored or computed with, and not only read and written through.
};

class Uses {
 public:
  Uses(const Graph& graph, const Budget& clock);

  // The edges that lead to a node, also by its name.
  std::span<const Referrer> referrers(NodeId id) const {
    return std::span(referrers_).subspan(starts_[id], starts_[id + 1] - starts_[id]);
  }

  // Of the address that one edge holds, of all that lead to a node, or of the number in a field of code.
  Fate fate_of(const Referrer& referrer);
  Fate fate_of(NodeId id);
  Fate fate_of(const program::Function& function, Address field);

 private:
  friend class Trail;

  void follow(const Referrer& referrer, Fate& fate);
  std::shared_ptr<const program::Body> body_of(const program::Function& function);

  const Graph& graph_;
  const Budget& clock_;
  std::vector<size_t> starts_;
  std::vector<Referrer> referrers_;
  std::map<const program::Function*, std::shared_ptr<const program::Body>> recent_bodies_;
};

// Whether the edge hands its target's address on, as opposed to calling it or reading a fixed part of it.
inline bool takes_address(const Edge& edge) {
  return edge.kind == Link::Kind::address || edge.kind == Link::Kind::pointer ||
         (edge.kind == Link::Kind::access && edge.access_size == 0);
}

// Whether a function of this plain name only writes a string out.
bool only_shows(std::string_view name);

// The C library's name for a function: "fopen" for _IO_fopen and fopen64, "sscanf" for __isoc99_sscanf.
std::string_view plain_name(std::string_view symbol);

}  // namespace binsmith::diff
