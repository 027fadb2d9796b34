// Finds addresses that may not mean what they point at.
//
// A compiler turns rates[year - 2000] into (rates - 2000)[year], and a linked file keeps only that sum. It lands in
// whatever lies 8,000 bytes before the table, and there makes an edge that corresponds even if the other side has
// fees[] where this one has rates[]. The bias is unknown, so we ask whether any would do such harm: whether at some
// distance from the address, each side has the start of another table.
#include <unordered_map>

#include "diff/kinds/elf/moves.h"
#include "elf/tables.h"
#include "isa/semantics.h"

namespace binsmith::diff {
namespace {

using Kind = Node::Kind;

class BiasChecker {
 public:
  BiasChecker(const Placement& placement, const Movers& movers, const Budget& clock)
      : placement_(placement), movers_(movers), clock_(clock), graph_(placement.graph()) {}

  std::optional<Placement::Doubt> run() {
    read_sources();
    origins_.assign(placement_.other_graph().nodes().size(), no_node);
    for (NodeId id = 0; id < placement_.count(); ++id) {
      if (graph_[id].kind == Kind::function && starts_c_library(graph_[id].name)) c_library_ = id;
      if (is_table(id)) tables_.push_back(id);
      if (placement_.twin(id) != no_node) origins_[placement_.twin(id)] = id;
    }
    for (NodeId id = 0; id < placement_.count() && !doubt_; ++id) {
      const Node& source = graph_[id];
      if (source.kind > Kind::cold_part && (source.kind != Kind::data || !placement_.is_variable(id))) continue;
      if (is_of_c_library(id)) continue;
      for (const Edge& edge : source.edges) {
        if (takes_address(edge)) check_edge({id, &edge});
      }
      if (source.kind == Kind::function && graph_.program().image().has_fixed_address()) check_numbers(id);
    }
    return doubt_;
  }

 private:
  // In a large program, some two tables start at any given distance. So they count only if they are near and of one
  // size or, for an address that looks biased, if they changed places.
  enum class Suspicion : uint8_t { faint, strong };

  // Tables in whose place the other side has another, as seen from addresses that moved by one amount.
  struct Newcomers {
    NodeId swapped = no_node;
    std::map<Address, NodeId> of_one_size;
  };

  static bool starts_c_library(std::string_view name) { return name.starts_with("__libc_start_main"); }

  // A static program ends in the C library, which moves as one and knows nothing of the program's tables.
  // Its own variables are those that its code leads to.
  bool is_of_c_library(NodeId user, unsigned hops = 2) const {
    const Node& node = graph_[user];
    if (c_library_ == no_node) return false;
    if (node.function == nullptr) {
      return hops > 0 && std::ranges::any_of(placement_.uses().referrers(user), [&](const Referrer& referrer) {
               return is_of_c_library(referrer.source, hops - 1);
             });
    }
    if (graph_[c_library_].address > node.function->address()) return false;
    const NodeId id = graph_.node_at(node.function->address());
    return id != no_node && graph_[id].region == graph_[c_library_].region &&
           placement_.shift(id) == placement_.shift(c_library_);
  }

  bool is_table(NodeId id) const {
    // Where variables have names, what has none is the compiler's own.
    if (graph_[id].name.empty() && placement_.has_local_symbols()) return false;
    const bool is_unnamed_text = graph_[id].kind == Kind::constant && graph_[id].name.empty();
    return (placement_.is_variable(id) || (is_unnamed_text && placement_.twin(id) != no_node && is_indexed(id))) &&
           (placement_.is_taken(id) || placement_.uses().referrers(id).empty());
  }

  bool is_indexed(NodeId id) const { return placement_.uses().fate_of(id).is_indexed; }

  // A symbol table lists each source's local symbols behind its name.
  void read_sources() {
    const elf::File& file = graph_.program().image().file();
    const elf::Section* table = file.find(SHT_SYMTAB);
    if (table == nullptr || graph_.program().image().is_object()) return;
    std::string_view source;
    for (const elf::Symbol& symbol : elf::read_symbols(file, *table)) {
      if (symbol.type == STT_FILE) source = symbol.name;
      if (symbol.type == STT_OBJECT && symbol.is_local() && symbol.other == STV_DEFAULT && !source.empty())
        sources_.emplace(symbol.value, source);
    }
  }

  // No one function can name the static tables of two files.
  bool are_of_two_sources(NodeId first, NodeId second) const {
    const auto one = sources_.find(graph_[first].address);
    const auto other = sources_.find(graph_[second].address);
    return one != sources_.end() && other != sources_.end() && one->second != other->second;
  }

  const Newcomers& newcomers(uint64_t shift) {
    const auto [entry, is_new] = newcomers_.try_emplace(shift);
    if (!is_new) return entry->second;
    clock_.check_time();
    for (const NodeId id : tables_) {
      const Node& own = graph_[id];
      const NodeId there =
          placement_.shift(id) == shift ? no_node : placement_.other_graph().node_at(own.address + shift);
      if (there == no_node) continue;
      const Node& other = placement_.other_graph()[there];
      if (other.address != own.address + shift || (other.kind != Kind::data && other.kind != Kind::constant)) continue;
      const NodeId origin = origins_[there];
      if (origin != no_node && are_of_two_sources(id, origin)) continue;
      if (origin != no_node && (origin < id) != (there < placement_.twin(id))) entry->second.swapped = id;
      if (other.size == own.size) entry->second.of_one_size.emplace(own.address, id);
    }
    return entry->second;
  }

  // The table that an address may be meant for, if there is one that the other side has replaced.
  NodeId victim(Address address, uint64_t shift, Suspicion suspicion) {
    constexpr uint64_t near = 64 * KiB;
    const auto& [swapped, of_one_size] = newcomers(shift);
    const bool is_strong = suspicion == Suspicion::strong;
    if (!is_strong && !movers_.is_reordered) return no_node;
    if (is_strong && movers_.is_reordered && swapped != no_node) return swapped;
    const auto next = of_one_size.lower_bound(is_strong ? address - std::min(address, near) : address);
    return next != of_one_size.end() && next->first <= address + near ? next->second : no_node;
  }

  void doubt(NodeId user, NodeId table) {
    if (table == no_node || doubt_) return;
    doubt_ = {user, fmt::format("holds an address that may count towards {}, where the other side has another table",
                                placement_.label(table))};
  }

  void check_edge(const Referrer& referrer) {
    const Edge& edge = *referrer.edge;
    const Node& target = graph_[edge.target];
    const bool is_outside = target.name == outside_the_sections;
    if (edge.target == referrer.source) return;
    if (!is_outside && (target.kind == Kind::import || placement_.twin(edge.target) == no_node)) return;
    const Address address = target.address + edge.offset;
    const uint64_t shift = is_outside ? 0 : placement_.shift(edge.target);
    if (victim(address, shift, Suspicion::strong) == no_node) return;

    const bool is_data = target.kind == Kind::data || target.kind == Kind::constant;
    if (is_data && !target.has_exact_size && !movers_.is_reordered) return;
    const bool is_unknown = is_data && !target.has_exact_size && !starts_string(referrer);
    if ((edge.offset == 0 || starts_variable(address)) && !is_unknown && (!is_data || edge.kind != Link::Kind::access))
      return;
    const Fate fate = placement_.uses().fate_of(referrer);
    if (is_data && placement_.moves_with_its_reach(edge.target, edge.offset, fate)) return;
    const bool looks_innocent = is_data && !is_unknown && is_meant_for_target(referrer);
    if (fate.is_indexed) {
      doubt(referrer.source, victim(address, shift, looks_innocent ? Suspicion::faint : Suspicion::strong));
    } else if (fate.escapes && (is_outside || (is_data && target.has_exact_size && !looks_innocent))) {
      doubt(referrer.source, victim(address, shift, Suspicion::faint));
    }
  }

  // A section with a name of its own is one node, however many variables it has.
  bool starts_variable(Address address) const {
    const program::Symbol* symbol = graph_.program().image().symbol_at(address);
    return symbol != nullptr && symbol->address == address && symbol->type == STT_OBJECT && symbol->size != 0;
  }

  // The fields of an array's first element lie near its start, and a loop over it also takes its other end.
  bool is_meant_for_target(const Referrer& referrer) const {
    const Edge& edge = *referrer.edge;
    const Node& target = graph_[edge.target];
    const auto is_near_start = [&](const Edge& any) {
      return any.target == edge.target && any.offset <= std::min<uint64_t>(64, target.size / 2);
    };
    return !target.has_exact_size || is_near_start(edge) ||
           (graph_[referrer.source].is_code() && std::ranges::any_of(graph_[referrer.source].edges, is_near_start));
  }

  // A memory operand without a base register has nothing but its displacement to say where it is.
  bool has_no_base(const isa::Instruction& instruction) const {
    std::vector<isa::Effect> effects;
    isa::semantics_of(graph_.program().image().machine()).add_effects(instruction, effects);
    const auto lacks_base = [](const isa::Place& place) {
      return place.kind == isa::Place::Kind::memory && place.base == isa::no_register &&
             place.index != isa::no_register;
    };
    return std::ranges::any_of(effects, [&](const isa::Effect& effect) {
      return lacks_base(effect.to) || lacks_base(effect.first) || lacks_base(effect.second);
    });
  }

  // Linkers let a string share the end of another. Not so if the address is absolute, or if words are read from it.
  bool starts_string(const Referrer& referrer) const {
    const Edge& edge = *referrer.edge;
    const Node& target = graph_[edge.target];
    if (!is_text(target) || clamped(target.bytes, edge.offset).empty()) return false;
    const program::Image& image = graph_.program().image();
    const Address address = target.address + edge.offset;
    const Bytes field = image.bytes_from(graph_[referrer.source].address + edge.at);
    const bool is_absolute =
        image.has_fixed_address() && field.size() >= 4 && Reader(field, "operand").u32() == address;
    return image.bytes_from(address - 1).starts_with('\0') ||
           (!is_absolute && placement_.uses().fate_of(referrer).widest_read <= 1);
  }

  // Where addresses are fixed, one that lands in no section or within a function is taken for a number, and stays.
  void check_numbers(NodeId id) {
    const program::Image& image = graph_.program().image();
    if (newcomers(0).swapped == no_node && newcomers(0).of_one_size.empty()) return;
    const program::Body body = graph_.program().body_of(*graph_[id].function);
    for (uint32_t index = 0; index < body.instructions.size(); ++index) {
      const isa::Instruction& instruction = body.instructions[index];
      if (std::ranges::binary_search(body.references, index, {}, &program::Reference::instruction)) continue;
      const auto field = [&](uint8_t offset) { return Reader(instruction.bytes().substr(offset), "operand").u32(); };
      const auto is_near = [&](uint8_t offset) {
        return offset != 0 && field(offset) > image.regions().front().extent.begin / 2 &&
               field(offset) < image.regions().back().extent.end + MiB;
      };
      if (is_near(instruction.displacement_offset) ||
          (instruction.displacement_offset != 0 && has_no_base(instruction)))
        doubt(id, victim(field(instruction.displacement_offset), 0, Suspicion::strong));
      const uint8_t immediate = instruction.immediate_offset;
      if (is_near(immediate) && instruction.size == immediate + 4 &&
          placement_.uses().fate_of(*graph_[id].function, instruction.address + immediate).is_indexed)
        doubt(id, victim(field(immediate), 0, Suspicion::strong));
    }
  }

  const Placement& placement_;
  const Movers& movers_;
  const Budget& clock_;
  const Graph& graph_;
  NodeId c_library_ = no_node;  // Its first function, if the program holds it.
  std::vector<NodeId> tables_;
  std::vector<NodeId> origins_;  // For each node of the other side, its twin.
  std::unordered_map<Address, std::string_view> sources_;
  std::map<uint64_t, Newcomers> newcomers_;
  std::optional<Placement::Doubt> doubt_;
};

}  // namespace

std::optional<Placement::Doubt> doubt_biases(const Placement& placement, const Movers& movers, const Budget& clock) {
  return BiasChecker(placement, movers, clock).run();
}

}  // namespace binsmith::diff
