#include "diff/kinds/elf/placement.h"

namespace binsmith::diff {

using Kind = Node::Kind;

bool is_text(const Node& node) {
  if (node.is_code() || node.is_writable() || !node.edges.empty()) return false;
  const Bytes first = until_nul(node.bytes);
  if (all_zero(node.bytes.substr(first.size()))) return node.size > first.size() || looks_like_text(first);
  // An array of small numbers starts like a string of one character.
  return first.size() >= 2 && std::ranges::all_of(split(node.bytes, Bytes("\0", 1)), looks_like_text);
}

Placement::Placement(const ProgramPair& programs, Side side) : programs_(programs), side_(side) {
  const std::span<const Node> nodes = graph().nodes();
  places_.resize(static_cast<size_t>(std::ranges::find(nodes, Kind::import, &Node::kind) - nodes.begin()));
  has_local_symbols_ = std::ranges::any_of(graph().program().image().symbols(), &program::Symbol::is_local);
  for (NodeId id = 0; id < count(); ++id) {
    places_[id].is_taken = std::ranges::any_of(uses().referrers(id), [&](const Referrer& referrer) {
      const Node& source = nodes[referrer.source];
      return takes_address(*referrer.edge) && source.kind != Kind::exception_table &&
             source.region->section->name != ".eh_frame";
    });
  }
  for (NodeId id = 0; id < count(); ++id) {
    const NodeId partner = programs.partner(side, id);
    if (partner == no_node) continue;
    const Node& there = other_graph()[partner];
    place(id, partner, there.address - nodes[id].address);
    for (size_t at = 0; at < std::min(nodes[id].edges.size(), there.edges.size()); ++at) {
      const Edge& own = nodes[id].edges[at];
      const Edge& theirs = there.edges[at];
      if (nodes[own.target].kind != Kind::constant) continue;
      place(own.target, theirs.target,
            other_graph()[theirs.target].address + theirs.offset - nodes[own.target].address - own.offset);
    }
  }
  pair_unused_statics();
}

// A function's own tables count as constants, and one that is indexed from outside has no edge to find its twin by.
void Placement::pair_unused_statics() {
  const auto is_unused_static = [&](Side side, NodeId id) {
    const Node& node = programs_.node(side, id);
    return node.kind == Kind::constant && !node.name.empty() && programs_.uses(side).referrers(id).empty();
  };
  std::multimap<Bytes, NodeId> theirs;
  for (NodeId id = 0; id < other_graph().nodes().size(); ++id) {
    if (is_unused_static(other(side_), id)) theirs.emplace(other_graph()[id].bytes, id);
  }
  for (NodeId id = 0; id < count(); ++id) {
    const auto equal = is_unused_static(side_, id) ? theirs.lower_bound(graph()[id].bytes) : theirs.end();
    if (equal == theirs.end() || equal->first != graph()[id].bytes) continue;
    place(id, equal->second, other_graph()[equal->second].address - graph()[id].address);
    theirs.erase(equal);
  }
}

void Placement::place(NodeId id, NodeId twin, uint64_t shift) {
  if (!split_ && places_[id].shift != shift && is_variable(id)) split_ = id;
  if (!moved_ && shift != 0) moved_ = id;
  places_[id].twin = twin;
  places_[id].shift = shift;
}

bool Placement::moves_with_its_reach(NodeId id, uint64_t offset, const Fate& fate) const {
  if (fate.escapes || fate.reach.value_or(0) == 0 || id >= count()) return false;
  const Address end = graph()[id].address + offset + std::max(*fate.reach, fate.furthest + fate.widest_read);
  for (; twin(id) != no_node; ++id) {
    const Node& node = graph()[id];
    if (end <= node.address + std::min(node.size, other_graph()[twin(id)].size)) return true;
    if (id + 1 == count() || !keeps_neighbour(id + 1)) break;
  }
  return false;
}

bool Placement::is_variable(NodeId id) const {
  const Node& node = graph()[id];
  if (twin(id) == no_node) return false;
  if (node.kind == Kind::constant) return (is_taken(id) || uses().referrers(id).empty()) && !is_text(node);
  return node.kind == Kind::data && node.region->section->name != ".eh_frame";
}

}  // namespace binsmith::diff
