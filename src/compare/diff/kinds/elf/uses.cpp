#include "diff/kinds/elf/uses.h"

#include <numeric>
#include <unordered_map>

#include "diff/kinds/elf/library_calls.h"
#include "elf/tables.h"
#include "isa/semantics.h"

namespace binsmith::diff {
namespace {

using isa::Effect;
using isa::Flow;
using isa::Instruction;
using isa::Operation;
using isa::Place;
using program::Body;
using program::Function;

bool is_register(const Place& place) {
  return place.kind == Place::Kind::value && place.base != isa::no_register && place.index == isa::no_register;
}

bool is_number(const Place& place) {
  return place.kind == Place::Kind::value && place.base == isa::no_register && place.index == isa::no_register;
}

uint64_t magnitude(int64_t number) {
  return number < 0 ? -static_cast<uint64_t>(number) : static_cast<uint64_t>(number);
}

}  // namespace

// The registers, and the memory at fixed offsets from registers, that may hold the address.
class Holders {
 public:
  bool empty() const { return registers_ == 0 && slots_.empty(); }
  bool has(isa::Register number) const { return (registers_ >> number & 1) != 0; }
  bool forms(const Place& place) const { return has(place.base) || has(place.index); }

  bool is_in(const Place& place) const {
    return place.kind == Place::Kind::memory ? slots_.contains({place.base, place.number}) : forms(place);
  }

  void set(const Place& place, bool holds) {
    if (is_register(place)) {
      registers_ = (registers_ & ~(uint64_t{1} << place.base)) | uint64_t{holds ? 1U : 0U} << place.base;
    } else if (place.kind == Place::Kind::memory && holds) {
      slots_.emplace(place.base, place.number);
    } else if (place.kind == Place::Kind::memory) {
      slots_.erase({place.base, place.number});
    }
  }

  bool operator<(const Holders& other) const {
    return std::tie(registers_, slots_) < std::tie(other.registers_, other.slots_);
  }

 private:
  uint64_t registers_ = 0;
  std::set<std::pair<isa::Register, int64_t>> slots_;
};

// Follows one address along every path, for as long as something holds it.
class Trail {
 public:
  Trail(Uses& uses, Fate& fate)
      : uses_(uses),
        program_(uses.graph_.program()),
        semantics_(isa::semantics_of(program_.image().machine())),
        fate_(fate) {}

  // From the instruction with this field, which computes or loads the address.
  void start_at(const Function& function, Address field) {
    const std::shared_ptr<const Body> body = uses_.body_of(function);
    const Instruction* instruction = program::last_at_or_before(body->instructions, field, &Instruction::address);
    if (instruction == nullptr || field >= instruction->end()) {
      fate_.escapes = true;
      return;
    }
    const Holders holders = first_holders(*body, *instruction, field);
    const auto index = static_cast<uint32_t>(instruction - body->instructions.data());
    const auto block = std::ranges::upper_bound(body->blocks, index, {}, &isa::Block::first);
    if (block != body->blocks.begin()) pending_.push_back({&function, body, &block[-1], index + 1, holders, 0});
    run();
  }

 private:
  static constexpr size_t most_steps = 2000;
  static constexpr unsigned deepest_call = 4;

  struct Path {
    const Function* function;
    std::shared_ptr<const Body> body;
    const isa::Block* block;
    uint32_t next;
    Holders holders;
    unsigned depth;
  };

  std::vector<Effect> effects_of(const Instruction& instruction) const {
    std::vector<Effect> effects;
    semantics_.add_effects(instruction, effects);
    return effects;
  }

  Holders first_holders(const Body& body, const Instruction& instruction, Address field) {
    const bool is_displacement =
        instruction.displacement_offset != 0 && instruction.address + instruction.displacement_offset == field;
    if (is_displacement) note_access(instruction);
    Holders holders;
    for (const Effect& effect : effects_of(instruction)) {
      for (const Place& place : {effect.to, effect.first, effect.second}) {
        if (is_displacement) note_index(place);
        if (is_displacement && place.index != isa::no_register)
          note_reach(body, instruction, place, place.base == isa::no_register ? std::optional(0) : std::nullopt);
      }
      if (is_displacement && (instruction.access_size == 0 || !fate_.is_indexed)) fate_.reach.reset();
      fate_.is_indexed |= is_displacement || (effect.operation == Operation::add && instruction.immediate_offset != 0);
      fate_.escapes |= effect.to.kind != Place::Kind::value;
      if (is_measure(body, instruction, effect))
        fate_.measures.emplace(instruction.address, !is_register(effect.first));
      // What is subtracted, multiplied or masked leaves no address.
      if (effect.operation >= Operation::subtract && effect.operation <= Operation::swap_bytes) return {};
      if (effect.operation == Operation::move && (!is_displacement || instruction.access_size == 0))
        holders.set(effect.to, true);
    }
    return holders;
  }

  void run() {
    for (; !pending_.empty() && steps_ < most_steps; pending_.pop_front()) {
      Path& path = pending_.front();
      for (; path.next < path.block->first + path.block->count && !path.holders.empty(); ++path.next, ++steps_)
        step(path, path.body->instructions[path.next]);
      for (const uint32_t successor : path.block->successors) enter(path, successor);
    }
    if (!pending_.empty()) fate_.escapes = true;
  }

  void enter(Path path, uint32_t block) {
    path.block = &path.body->blocks[block];
    path.next = path.block->first;
    if (!path.holders.empty() && seen_.emplace(path.body->instructions[path.next].address, path.holders).second)
      pending_.push_back(std::move(path));
  }

  void note_index(const Place& place) {
    if (place.index == isa::no_register) return;
    fate_.is_indexed = true;
    fate_.furthest = std::max<uint64_t>(fate_.furthest, place.scale);
  }

  // The greatest value that a mask earlier in the instruction's block leaves in a register.
  std::optional<uint64_t> bound_of(const Body& body, const Instruction& instruction, isa::Register number) const {
    const auto index = static_cast<uint32_t>(&instruction - body.instructions.data());
    const auto block = std::ranges::upper_bound(body.blocks, index, {}, &isa::Block::first);
    if (block == body.blocks.begin()) return std::nullopt;
    constexpr uint32_t most_before = 32;
    std::array<std::optional<uint64_t>, isa::no_register> bounds;
    for (uint32_t at = std::max(block[-1].first + most_before, index) - most_before; at < index; ++at) {
      for (isa::Register each = 0; each < isa::flags_register && body.instructions[at].flow != Flow::next; ++each) {
        if ((semantics_.convention().kept_by_calls >> each & 1) == 0) bounds[each].reset();
      }
      for (const Effect& effect : effects_of(body.instructions[at])) {
        if (!is_register(effect.to)) continue;
        const bool is_mask = effect.operation == Operation::bit_and && is_number(effect.second) &&
                             magnitude(effect.second.number) < MiB && effect.second.number >= 0;
        const bool is_copy =
            effect.operation == Operation::move && is_register(effect.first) && effect.first.number == 0;
        std::optional<uint64_t> bound = is_copy ? bounds[effect.first.base] : std::nullopt;
        if (is_mask) bound = magnitude(effect.second.number);
        bounds[effect.to.base] = effect.size >= 4 ? bound : std::nullopt;  // Else the rest of the register stays.
      }
    }
    return bounds[number];
  }

  // Of an indexed place that starts `offset` bytes from the address, if that is known.
  void note_reach(const Body& body, const Instruction& instruction, const Place& place, std::optional<int64_t> offset) {
    if (!fate_.reach) return;
    const std::optional<uint64_t> bound = bound_of(body, instruction, place.index);
    if (bound && offset && *offset >= 0 && place.kind == Place::Kind::memory) {
      const uint64_t width = std::max<uint64_t>(instruction.access_size, place.scale);
      fate_.reach = std::max(*fate_.reach, magnitude(*offset) + *bound * place.scale + width);
    } else {
      fate_.reach.reset();
    }
  }

  void note_access(const Instruction& instruction) {
    fate_.widest_read = std::max(fate_.widest_read, instruction.access_size);
  }

  // A subtraction, or a comparison that asks for more than equality.
  bool is_measure(const Body& body, const Instruction& instruction, const Effect& effect) const {
    constexpr size_t most_between = 4;
    if (effect.operation != Operation::compare) return effect.operation == Operation::subtract;
    const auto rest = std::span(&instruction, std::to_address(body.instructions.end()));
    for (const Instruction& next : rest.first(std::min(rest.size(), most_between))) {
      for (const Effect& asking : effects_of(next)) {
        if (asking.operation == Operation::branch || asking.operation == Operation::choose)
          return asking.condition != isa::Condition::equal && asking.condition != isa::Condition::not_equal;
      }
    }
    return false;
  }

  void apply(Path& path, const Instruction& instruction, const Effect& effect) {
    Holders& holders = path.holders;
    for (const Place& place : {effect.to, effect.first, effect.second}) {
      if (!holders.forms(place)) continue;
      note_index(place);
      if (place.index != isa::no_register)
        note_reach(*path.body, instruction, place,
                   holders.has(place.index) ? std::nullopt : std::optional(place.number));
      if (place.kind != Place::Kind::memory) continue;
      fate_.furthest = std::max(fate_.furthest, magnitude(place.number));
      note_access(instruction);
    }
    const bool is_sum = effect.operation == Operation::add || effect.operation == Operation::subtract;
    const bool is_read = holders.is_in(effect.first) || holders.is_in(effect.second);
    if (is_read && is_sum && is_number(effect.second))
      fate_.furthest = std::max(fate_.furthest, magnitude(effect.second.number));
    fate_.is_indexed |= is_read && effect.operation == Operation::add && !is_number(effect.second);
    fate_.escapes |= is_read && (effect.operation != Operation::move || !is_register(effect.to) ||
                                 (is_register(effect.first) && effect.first.number != 0));
    if (is_read && is_measure(*path.body, instruction, effect))
      fate_.measures.emplace(instruction.address, holders.is_in(effect.first));
    const bool is_cleared = effect.operation == Operation::bit_xor && effect.first.base == effect.second.base;
    // What is left of one address after taking another from it is only a distance.
    const bool is_distance =
        effect.operation == Operation::subtract &&
        (holders.is_in(effect.second) || (is_number(effect.second) && magnitude(effect.second.number) > MiB));
    holders.set(effect.to, is_read && !is_cleared && !is_distance && effect.operation != Operation::compare);
  }

  void step(Path& path, const Instruction& instruction) {
    const bool is_jump = instruction.flow == Flow::jump || instruction.flow == Flow::indirect_jump;
    const bool leaves = is_jump && path.block->successors.empty();
    for (const Effect& effect : effects_of(instruction)) apply(path, instruction, effect);
    path.holders.set(Place::of_register(isa::scratch_register), false);
    if (instruction.flow == Flow::call || instruction.flow == Flow::indirect_call || leaves) call(path, instruction);
    if (instruction.flow == Flow::return_ && path.holders.has(semantics_.convention().result)) fate_.escapes = true;
  }

  void call(Path& path, const Instruction& instruction) {
    const isa::Semantics::Convention convention = semantics_.convention();
    const program::Program::Place place = program_.place_of(instruction.target);
    const bool is_named = instruction.use != isa::Use::none && place.kind != program::Program::Place::Kind::section;
    const std::string_view name = is_named ? place.name : "";
    const Function* callee = instruction.use == isa::Use::control ? program_.function_at(instruction.target) : nullptr;
    // A static program has its own puts, and how that reads a string says nothing about the string.
    const bool enters = callee != nullptr && !callee->is_stub && callee->address() == instruction.target &&
                        path.depth < deepest_call && library_call(name).role != ArgumentUse::shows &&
                        !contains(name, "printf");
    Holders passed;
    for (const isa::Register argument : convention.arguments) {
      if (!path.holders.has(argument)) continue;
      fate_.escapes = true;
      passed.set(Place::of_register(argument), true);
      path.holders.set(Place::of_register(argument), false);
    }
    path.holders.set(Place::of_register(convention.result), false);
    if (passed.empty() || !enters) return;
    const std::shared_ptr<const Body> body = uses_.body_of(*callee);
    if (!body->blocks.empty()) enter({callee, body, nullptr, 0, passed, path.depth + 1}, body->entry_block);
  }

  Uses& uses_;
  const program::Program& program_;
  const isa::Semantics& semantics_;
  Fate& fate_;
  std::deque<Path> pending_;
  std::set<std::pair<Address, Holders>> seen_;
  size_t steps_ = 0;
};

Uses::Uses(const Graph& graph, const Budget& clock)
    : graph_(graph), clock_(clock), meant_(graph.nodes().size()), starts_(graph.nodes().size() + 2) {
  // What another module may supply is reached through its name.
  std::unordered_map<std::string_view, NodeId> exported;
  for (NodeId id = 0; id < meant_.size(); ++id) {
    const Node& node = graph[id];
    if (node.kind == Node::Kind::data && !node.is_local) exported.emplace(node.name, id);
    const auto own = node.kind == Node::Kind::import ? exported.find(node.name) : exported.end();
    meant_[id] = own != exported.end() ? own->second : id;
  }
  const auto for_each_edge = [&](auto visit) {
    for (NodeId id = 0; id < meant_.size(); ++id) {
      for (const Edge& edge : graph[id].edges) {
        if (edge.kind != Link::Kind::control && meant_[edge.target] != id)
          visit(meant_[edge.target], Referrer{id, &edge});
      }
    }
  };
  for_each_edge([&](NodeId target, Referrer) { ++starts_[target + 2]; });
  std::partial_sum(starts_.begin(), starts_.end(), starts_.begin());
  referrers_.resize(starts_.back());
  for_each_edge([&](NodeId target, Referrer referrer) { referrers_[starts_[target + 1]++] = referrer; });
}

std::shared_ptr<const Body> Uses::body_of(const Function& function) {
  constexpr size_t most_kept = 256;
  if (recent_bodies_.size() > most_kept) recent_bodies_.clear();
  std::shared_ptr<const Body>& body = recent_bodies_[&function];
  if (!body) body = std::make_shared<const Body>(graph_.program().body_of(function));
  return body;
}

void Uses::follow(const Referrer& referrer, Fate& fate) {
  const auto follow_code = [&](const Referrer& in_code) {
    clock_.check_time();
    const Node& code = graph_[in_code.source];
    Trail(*this, fate).start_at(*code.function, code.address + in_code.edge->at);
  };
  const Node& source = graph_[referrer.source];
  const Edge& edge = *referrer.edge;
  if (!takes_address(edge)) return;
  if (source.is_code()) {
    follow_code(referrer);
  } else {
    // A pointer in a variable or in the GOT goes wherever code loads it.
    fate.escapes |= source.kind != Node::Kind::slot;
    for (const Referrer& loader : referrers(referrer.source)) {
      if (graph_[loader.source].is_code() && loader.edge->access_size == 8 && loader.edge->offset == edge.at)
        follow_code(loader);
    }
  }
}

Fate Uses::fate_of(const Referrer& referrer) {
  Fate fate;
  follow(referrer, fate);
  return fate;
}

Fate Uses::fate_of(NodeId id) {
  Fate fate;
  for (const Referrer& referrer : referrers(id)) follow(referrer, fate);
  return fate;
}

Fate Uses::fate_of(const Function& function, Address field) {
  Fate fate;
  Trail(*this, fate).start_at(function, field);
  return fate;
}

std::vector<NodeId> Uses::callers(NodeId id) const {
  const auto calls = [&](const Edge& edge) { return edge.kind == Link::Kind::control && edge.target == id; };
  std::vector<NodeId> found;
  for (NodeId caller = 0; caller < meant_.size(); ++caller) {
    if (graph_[caller].is_code() && std::ranges::any_of(graph_[caller].edges, calls)) found.push_back(caller);
  }
  return found;
}

bool Uses::is_exported(NodeId id) {
  const program::Image& image = graph_.program().image();
  if (image.is_object()) return !graph_[id].is_local && !graph_[id].name.empty();
  if (!exports_) {
    exports_.emplace();
    if (const elf::Section* table = image.file().find(SHT_DYNSYM)) {
      for (const elf::Symbol& symbol : elf::read_symbols(image.file(), *table)) exports_->insert(symbol.value);
    }
  }
  return exports_->contains(graph_[id].address);
}

}  // namespace binsmith::diff
