// Checks that what moved had a reason to, and lost nothing by it.
//
// Equal nodes with equal edges are one program only if nothing depends on where the nodes lie. Several things do, and
// leave no edge. A buffer is as large as the room behind it. A vector needs its alignment. Code may compare two
// addresses. And a linker gathers tables from the entries that each object puts into one section, so that their order
// is that of the link.
#include "diff/kinds/elf/moves.h"

#include <bit>

#include "cuda/nvcc_names.h"
#include "diff/kinds/elf/placement.h"

namespace binsmith::diff {
namespace {

using Kind = Node::Kind;
using Doubt = Placement::Doubt;

// Where compilers put what has no section of its own choosing. In any other, the order may be the point.
bool may_be_reordered(const elf::Section& section) {
  constexpr std::array names = {".text",      ".rodata",         ".data",        ".bss",
                                ".data.rel",  ".data.rel.local", ".data.rel.ro", ".data.rel.ro.local",
                                ".tdata",     ".tbss",           ".eh_frame",    ".gcc_except_table",
                                ".bss.rel.ro"};
  return std::ranges::find(names, section.name) != names.end() || section.name.starts_with(".text.") ||
         (section.flags & SHF_MERGE) != 0;
}

class MoveChecker {
 public:
  MoveChecker(const Placement& placement, const Movers& movers)
      : placement_(placement), movers_(movers), graph_(placement.graph()), file_(graph_.program().image().file()) {}

  std::optional<Doubt> run() {
    if (const std::optional<NodeId> id = placement_.split())
      doubt(*id, "is one table on one side, and two on the other");
    check_order();
    for (NodeId id = 0; id < placement_.count() && !doubt_; ++id) {
      if (placement_.twin(id) == no_node) continue;
      if (graph_[id].kind == Kind::function) check_fall_through(id);
      if (graph_[id].kind == Kind::function && movers_.is_reordered) check_measures(id);
      if (graph_[id].kind == Kind::data || graph_[id].kind == Kind::constant) check_alignment(id);
      if (movers_.is_reordered && placement_.is_variable(id)) check_room(id);
    }
    if (movers_.is_reordered) check_gathered_tables();
    return doubt_;
  }

 private:
  void doubt(NodeId id, std::string reason) {
    if (!doubt_) doubt_ = {id, std::move(reason)};
  }

  const Node& twin(NodeId id) const { return placement_.other_graph()[placement_.twin(id)]; }

  bool has_previous(const Graph& graph, NodeId id) const { return id > 0 && graph[id - 1].region == graph[id].region; }

  // Without another link order, only a string of another length moves things: those behind it in its own section.
  void check_order() {
    std::set<const program::Region*> disturbed;
    for (const NodeId id : movers_.rewritten) disturbed.insert(graph_[id].region);
    NodeId last = no_node;
    const auto inner_shift = [&](NodeId id) {
      return placement_.shift(id) - (twin(id).region->extent.begin - graph_[id].region->extent.begin);
    };
    for (NodeId id = 0; id < placement_.count(); ++id) {
      const Node& here = graph_[id];
      if (!placement_.is_variable(id) && (!here.is_code() || placement_.twin(id) == no_node)) continue;
      const Both<const elf::Section*> sections{here.region->section, twin(id).region->section};
      const bool is_merged = ((sections.a->flags | sections.b->flags) & SHF_MERGE) != 0;
      if (!is_merged && sections.a->name != sections.b->name &&
          cuda::without_random_names(sections.a->name) != cuda::without_random_names(sections.b->name))
        doubt(id, fmt::format("lies in {} on the other side", sections.b->name));
      if (is_merged || (movers_.is_reordered && may_be_reordered(*sections.a))) continue;

      const bool is_first = last == no_node || graph_[last].region != here.region;
      const uint64_t before = is_first ? 0 : inner_shift(last);
      const bool follows_strings =
          is_first
              ? has_previous(graph_, id) || has_previous(placement_.other_graph(), placement_.twin(id))
              : id != last + 1 || placement_.twin(id) != placement_.twin(last) + 1 || movers_.rewritten.contains(last);
      if (!is_first && twin(id).address < twin(last).address) {
        doubt(id, "changed places with " + placement_.label(last));
      } else if (inner_shift(id) != before && (!disturbed.contains(here.region) || (before == 0 && !follows_strings))) {
        doubt(id, "moved, though nothing before it grew or shrank");
      }
      last = id;
    }
  }

  // Assembly may run off its end into the next function.
  void check_fall_through(NodeId id) {
    if (id + 1 == placement_.count() || !has_previous(graph_, id + 1) || placement_.keeps_neighbour(id + 1)) return;
    const program::Program& program = graph_.program();
    const program::Body body = program.body_of(*graph_[id].function);
    const Address end = graph_[id].address + graph_[id].size;
    const auto last = std::find_if(body.instructions.rbegin(), body.instructions.rend(), [&](const auto& instruction) {
      return instruction.address < end && program.isa().padding_size(instruction.bytes()) == 0;
    });
    if (last != body.instructions.rend() && last->flow == isa::Flow::next)
      doubt(id, "runs on into the function after it, which is another on each side");
  }

  // The distance between two things, and which comes first, is the link's.
  void check_measures(NodeId id) {
    struct Held {
      Address field;
      NodeId target;
    };
    std::vector<Held> addresses;
    for (const Edge& edge : graph_[id].edges) {
      const Node& near = graph_[edge.target];
      const bool is_in_slot = near.kind == Kind::slot && near.edges.size() == 1 && edge.access_size == 8;
      const NodeId target = is_in_slot ? near.edges.front().target : edge.target;
      if ((is_in_slot || edge.kind == Link::Kind::address) && target < placement_.count() &&
          placement_.twin(target) != no_node && !is_text(graph_[target]))
        addresses.push_back({graph_[id].address + edge.at, target});
    }
    const auto shift_of = [&](const Held& held) { return placement_.shift(held.target); };
    if (std::ranges::adjacent_find(addresses, std::not_equal_to(), shift_of) == addresses.end()) return;
    std::map<std::pair<Address, bool>, NodeId> operands;
    for (const auto [field, target] : addresses) {
      for (const auto& [instruction, is_first] : placement_.uses().fate_of(*graph_[id].function, field).measures) {
        const auto other = operands.find({instruction, !is_first});
        if (other != operands.end() && placement_.shift(other->second) != placement_.shift(target)) {
          doubt(id, fmt::format("measures from {} to {}, which moved apart", placement_.label(other->second),
                                placement_.label(target)));
        }
        operands.emplace(std::pair(instruction, is_first), target);
      }
    }
  }

  // No record says what alignment a variable asked for. Padding before it shows one, and so does a use as a vector.
  // Compilers give an array of 16 bytes or more that much in any case, and a library may count on it.
  void check_alignment(NodeId id) {
    constexpr uint64_t vector = 16;
    const Node& here = graph_[id];
    const uint64_t own = std::min(alignment_of(here.address), here.region->section->alignment);
    const uint64_t kept = alignment_of(placement_.shift(id));
    if (placement_.shift(id) == 0 || kept >= here.region->section->alignment || graph_.program().image().is_object() ||
        here.region->section->name == ".eh_frame" || (here.kind == Kind::constant && is_text(here)))
      return;
    const auto is_lost = [&](uint64_t alignment) { return kept < alignment && own >= alignment; };
    const auto needs = [&](uint64_t alignment) {
      doubt(id, fmt::format("is aligned to {} bytes in {} alone", alignment, label(placement_.side())));
    };
    if (has_previous(graph_, id) && graph_[id - 1].has_exact_size && here.has_exact_size) {
      const uint64_t padding = here.address - graph_[id - 1].address - graph_[id - 1].size;
      if (padding < own && is_lost(std::bit_ceil(padding + 1))) needs(std::bit_ceil(padding + 1));
    }
    if (is_text(here)) return;
    for (const Referrer& referrer : placement_.uses().referrers(id)) {
      const uint64_t size = referrer.edge->access_size;
      if (size >= vector && kept < size && (here.address + referrer.edge->offset) % size == 0) needs(size);
    }
    // Nothing has more than a cache line's alignment by chance, unless its section was given that for a reason.
    if (own > 64 && is_lost(own) && is_roamed(id)) needs(own);
    const bool is_plain_array = here.kind == Kind::data && here.has_exact_size && here.edges.empty();
    for (uint64_t alignment = vector; alignment <= std::min<uint64_t>(here.size, 64); alignment *= 2) {
      if (!is_lost(alignment) || !placement_.is_taken(id)) continue;
      if ((alignment == vector && is_plain_array && here.size % vector == 0) ||
          placement_.uses().fate_of(id).widest_read >= alignment)
        needs(alignment);
    }
  }

  // Whether code may get from its address to more than its own first bytes.
  bool is_roamed(NodeId id) const {
    if (!placement_.is_taken(id)) return false;
    const Fate fate = placement_.uses().fate_of(id);
    return fate.escapes || fate.is_indexed || fate.furthest >= graph_[id].size;
  }

  // Without a symbol, a variable ends where the next begins. Other padding then looks the same as another size.
  void check_room(NodeId id) {
    const Node& here = graph_[id];
    if (here.has_exact_size || here.size == twin(id).size || movers_.rewritten.contains(id) ||
        (here.kind == Kind::constant && placement_.has_local_symbols()) || !is_roamed(id))
      return;
    doubt(id, fmt::format("has room for {} in {} and for {} on the other side, and no symbol gives its size",
                          counted(here.size, "byte"), label(placement_.side()), twin(id).size));
  }

  bool is_entry(NodeId id) const {
    const elf::Section& section = *graph_[id].region->section;
    return placement_.is_variable(id) && section.type != SHT_NOBITS && (section.flags & SHF_TLS) == 0;
  }

  // Other modules use what a library exports, unless it has the size of the table's first entry.
  bool is_unused(NodeId id, NodeId base) const {
    const bool is_exported = !graph_[id].is_local && is_library_ && graph_[id].size != graph_[base].size;
    return placement_.uses().referrers(id).empty() && !is_exported;
  }

  // Whether code gets from its address to a neighbour: it steps by its whole size, or indexes what it reads whole.
  bool is_stepped_from(NodeId id) const {
    if (!placement_.is_taken(id)) return false;
    const Fate fate = placement_.uses().fate_of(id);
    return fate.furthest >= graph_[id].size || (fate.is_indexed && fate.widest_read >= graph_[id].size);
  }

  // Numbers do not start a table of strings, and what stands among changing equals starts none.
  bool may_start_table(NodeId base, NodeId entry) const {
    const auto follows_its_like = [&](const Graph& graph, NodeId id) {
      return has_previous(graph, id) && graph[id - 1].size == graph[id].size;
    };
    const bool is_amid_others =
        (follows_its_like(graph_, base) || follows_its_like(placement_.other_graph(), placement_.twin(base))) &&
        !placement_.keeps_neighbour(base);
    return is_stepped_from(base) ||
           (!is_amid_others && (is_text(graph_[base]) || !is_text(graph_[entry])) && is_roamed(base));
  }

  // A gathered table shows as entries that nothing points at, behind one that something does; or as a run of one size.
  void check_gathered_tables() {
    NodeId base = no_node;
    NodeId run = 0;
    for (NodeId id = 0; id < placement_.count() && !doubt_; ++id) {
      const bool continues = is_entry(id) && has_previous(graph_, id) && is_entry(id - 1);
      if (!continues || !is_unused(id, base)) {
        if (continues) check_entries_before(id);
        base = id;
      } else if (!placement_.keeps_neighbour(id) && may_start_table(base, id)) {
        doubt(id, fmt::format("can be reached only from {}, and follows it in another order", placement_.label(base)));
      }
      if (!continues || graph_[id].size != graph_[id - 1].size) check_run(std::exchange(run, id), id - 1);
    }
    check_run(run, placement_.count() - 1);
  }

  // A table may be walked from its end.
  void check_entries_before(NodeId end) {
    for (NodeId id = end; has_previous(graph_, id) && is_entry(id - 1) && is_unused(id - 1, end); --id) {
      if (placement_.keeps_neighbour(id)) continue;
      if (is_stepped_from(end))
        doubt(id - 1,
              fmt::format("can be reached only from {}, and lies before it in another order", placement_.label(end)));
      return;
    }
  }

  // Entries of one size are a table if code steps from one to the next, or if two that it points at enclose the rest.
  void check_run(NodeId first, NodeId last) {
    if (last == no_node || last <= first) return;
    NodeId stray = first + 1;
    while (stray <= last && placement_.keeps_neighbour(stray)) ++stray;
    if (stray > last) return;
    bool is_table = placement_.shift(first) == placement_.shift(last) && (is_roamed(first) || is_roamed(last));
    for (NodeId id = first; id <= last && !is_table; ++id) is_table = is_stepped_from(id);
    if (is_table) doubt(stray, fmt::format("may be in one table with {}, in another order", placement_.label(first)));
  }

  const Placement& placement_;
  const Movers& movers_;
  const Graph& graph_;
  const elf::File& file_;
  bool is_library_ = file_.header().type == ET_DYN && file_.find(".interp") == nullptr;
  std::optional<Doubt> doubt_;
};

}  // namespace

std::optional<Doubt> doubt_moves(const Placement& placement, const Movers& movers) {
  return MoveChecker(placement, movers).run();
}

}  // namespace binsmith::diff
