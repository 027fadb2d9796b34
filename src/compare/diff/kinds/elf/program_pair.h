#pragma once

#include "diff/difference.h"
#include "diff/kinds/elf/matching.h"
#include "diff/kinds/elf/uses.h"
#include "diff/scope.h"

namespace binsmith::diff {

class Sources;

using Images = Both<std::unique_ptr<program::Image>>;

// Two programs with their nodes paired.
class ProgramPair {
 public:
  ProgramPair(const Scope& scope, Images images, Both<const Sources*> sources = {});
  ProgramPair(const Scope& scope, Both<const outline::Layout*> layouts);

  // If not, what is found is right, but finding nothing proves nothing.
  bool is_exact() const {
    return graphs_.all([](const auto& each) { return each->program().image().is_exact(); });
  }

  bool is_excerpt() const { return graph(Side::a).program().image().is_excerpt(); }

  const Graph& graph(Side side) const { return *graphs_[side]; }
  const Node& node(Side side, NodeId id) const { return graph(side)[id]; }
  NodeId partner(Side side, NodeId id) const { return matching_[side][id]; }

  // Made on first use, so for one thread at a time.
  Uses& uses(Side side) const;

  // A node's own symbol, or the one that debug information has for it. Empty if it has neither.
  std::string_view symbol(Side side, NodeId id) const;

  // "meter.c:33". Empty if it is not known.
  std::string source_line(Side side, Address address) const;

  // A hash that is the same for edges of either side that lead to the same.
  uint64_t target_key(Side side, const Edge& edge) const;

  // What a node is called: its demangled name, or its kind and A's address for it, so that partners read alike.
  std::string label(Side side, NodeId id) const;
  std::string label(Side side, const Edge& edge) const;

  // A text that is the same for two addresses only if they stand for the same thing.
  std::string identity(Side side, Address address) const;

 private:
  Both<std::unique_ptr<const Graph>> graphs_;
  Both<const Sources*> sources_;
  LentNames lent_names_;
  Matching matching_;
  const Budget& clock_;
  mutable Both<std::optional<Uses>> uses_;
};

// The node for a section, made on first use.
Difference& part_of(Difference& file, std::string_view section);

// The nodes whose strings differ only in records of the build.
using Rewritten = Both<std::set<NodeId>>;

// Adds what differs in code and data, with a node for each function.
Rewritten compare_programs(const Scope& scope, const ProgramPair& programs, Difference& out);

}  // namespace binsmith::diff
