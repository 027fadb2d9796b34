// Follows a string to wherever it, or a copy of it, is used.
//
// A banner is seldom printed where it is named. A getter returns it, snprintf puts it into a buffer, and a logger keeps
// it among its variable arguments. So we run each function that names it on values that say only where a pointer leads,
// and enter the functions that it is passed to. A variable or a result that turns out to hold it brings in the
// functions that use those. Whatever cannot be followed so, such as the heap, loses the trail.
#include "diff/kinds/elf/string_trail.h"

#include "diff/kinds/elf/library_calls.h"
#include "isa/semantics.h"

namespace binsmith::diff {
namespace {

using isa::Effect;
using isa::Flow;
using isa::Instruction;
using isa::Operation;
using isa::Place;
using program::Function;

struct Value {
  enum class Area : uint8_t { unknown, stack, image, string };

  Area area = Area::unknown;
  int64_t at = 0;
  bool is_vague = false;  // It is somewhere near `at`, or only may be the string.

  bool operator==(const Value&) const = default;
};
using Area = Value::Area;

// How a pointer leads to the string. One that is near may as well be meant for a neighbour on the stack.
enum class Lead : uint8_t { none, near, through_table, maybe, direct };

struct State {
  std::array<Value, isa::no_register + 1> registers{};
  std::map<int64_t, Value> words;     // The pointers on the stack.
  std::map<int64_t, int64_t> copies;  // Where each copy on the stack begins, and about where it ends.

  bool operator==(const State&) const = default;
};

class StringTrail {
 public:
  StringTrail(const Graph& graph, Uses& uses, const Budget& clock)
      : graph_(graph),
        image_(graph.program().image()),
        uses_(uses),
        clock_(clock),
        semantics_(isa::semantics_of(image_.machine())),
        convention_(semantics_.convention()) {}

  StringFate run(NodeId string) {
    length_ = static_cast<int64_t>(until_nul(graph_[string].bytes).size());
    mark(string, Lead::direct);
    while (!pending_.empty() && steps_ < most_steps) {
      clock_.check_time();
      run_root(pending_.extract(pending_.begin()).value());
    }
    fate_.is_lost |= steps_ >= most_steps;
    return std::move(fate_);
  }

 private:
  static constexpr size_t most_steps = 50'000;
  static constexpr unsigned deepest_call = 5;
  static constexpr int64_t nearby = 64;

  NodeId node_of(const Value& value) const {
    return value.area == Area::image ? graph_.node_at(static_cast<Address>(value.at)) : no_node;
  }

  // The node holds the string, or a pointer that leads to it.
  void mark(NodeId first, Lead lead) {
    for (std::vector<NodeId> found{first}; !found.empty(); lead = Lead::through_table) {
      const NodeId id = found.back();
      found.pop_back();
      if (!marked_.emplace(id, lead).second) continue;
      const bool is_unused = uses_.referrers(id).empty();
      fate_.is_lost |= uses_.is_exported(id) || (is_unused && (lead != Lead::direct || !graph_[id].is_local));
      for (const Referrer& referrer : uses_.referrers(id)) {
        if (graph_[referrer.source].is_code()) {
          add_root(referrer.source);
        } else {
          found.push_back(referrer.source);
        }
      }
    }
  }

  void add_root(NodeId code) { pending_.insert(graph_.node_at(graph_[code].function->address())); }

  void run_root(NodeId id) {
    const Function* function = id == no_node ? nullptr : graph_[id].function;
    if (function == nullptr) {
      lose();
      return;
    }
    State entry;
    entry.registers[convention_.stack_pointer] = {Area::stack};
    const std::optional<State> exit = run_function(*function, entry, 0);
    if (!exit) return;
    // The second half of a result, such as a view's pointer, is in one of these.
    for (const isa::Register other : {convention_.arguments[1], convention_.arguments[2]})
      fate_.is_lost |= lead_of(*exit, exit->registers[other]) == Lead::direct;
    const Value result = exit->registers[convention_.result];
    if (result.area == Area::stack || lead_of(*exit, result) == Lead::none ||
        !getters_.emplace(function, result).second)
      return;
    const std::vector<NodeId> callers = uses_.callers(id);
    fate_.is_lost |= callers.empty() || uses_.is_exported(id) ||
                     std::ranges::any_of(uses_.referrers(id), [&](const Referrer& referrer) {
                       return graph_[referrer.source].kind != Node::Kind::frame;
                     });
    for (const NodeId caller : callers) add_root(caller);
  }

  void lose() { fate_.is_lost = true; }

  Lead lead_of(const State& state, const Value& value, unsigned hops = 2) const {
    if (value.area == Area::string) return value.is_vague ? Lead::maybe : Lead::direct;
    if (value.area != Area::stack) {
      const auto marked = marked_.find(node_of(value));
      return marked == marked_.end() ? Lead::none : marked->second;
    }
    Lead lead = Lead::none;
    for (const auto& [begin, end] : state.copies) {
      if (value.at >= begin && value.at < end) return Lead::direct;
      if (value.at >= begin - nearby && value.at < end) lead = Lead::near;
    }
    return hops > 0 && holds_lead(state, value.at, value.at + nearby, hops - 1) ? Lead::near : lead;
  }

  bool holds_lead(const State& state, int64_t begin, int64_t end, unsigned hops = 0) const {
    return std::any_of(state.words.lower_bound(begin), state.words.lower_bound(end),
                       [&](const auto& word) { return lead_of(state, word.second, hops) != Lead::none; });
  }

  // Where paths meet, what leads to the string wins. Returns whether `into` changed.
  bool join(std::optional<State>& into, const State& from) const {
    if (!into) {
      into = from;
      return true;
    }
    State joined = *into;
    const auto merge = [&](Value& own, const Value& other) {
      if (own == other) return;
      const Both<Lead> leads{lead_of(*into, own), lead_of(from, other)};
      const bool is_stepped = own.area == other.area && own.area != Area::string;
      if (leads.b > leads.a) own = other;
      own = std::max(leads.a, leads.b) == Lead::none ? Value() : Value{own.area, own.at, own.is_vague || is_stepped};
    };
    for (isa::Register at = 0; at < isa::no_register; ++at) {
      if (at != convention_.stack_pointer) merge(joined.registers[at], from.registers[at]);
    }
    for (const auto& [at, word] : from.words) merge(joined.words[at], word);
    joined.copies.insert(from.copies.begin(), from.copies.end());
    return std::exchange(*into, joined) != joined;
  }

  // The state in which it returns, if it does.
  std::optional<State> run_function(const Function& function, const State& entry, unsigned depth) {
    const std::shared_ptr<const program::Body> body = uses_.body_of(function);
    if (body->blocks.empty()) {
      lose();
      return entry;
    }
    std::vector<std::optional<State>> states(body->blocks.size());
    std::optional<State> exit;
    states[body->entry_block] = entry;
    std::set<uint32_t> pending{body->entry_block};
    const auto drain = [&] {
      while (!pending.empty() && steps_ < most_steps) {
        const uint32_t index = pending.extract(pending.begin()).value();
        const isa::Block& block = body->blocks[index];
        State state = *states[index];
        for (const Instruction& instruction : std::span(body->instructions).subspan(block.first, block.count)) {
          step(state, instruction, depth);
          const bool is_jump = instruction.flow == Flow::jump || instruction.flow == Flow::indirect_jump;
          if ((is_jump && block.successors.empty()) ||
              (instruction.flow == Flow::branch && !function.contains(instruction.target))) {
            State left = state;
            call(left, instruction, depth);
            join(exit, left);
          }
          if (instruction.flow == Flow::return_) join(exit, state);
        }
        for (const uint32_t successor : block.successors) {
          if (join(states[successor], state)) pending.insert(successor);
        }
      }
    };
    drain();
    // No edge leads to the handler of an exception, which may name the string too.
    for (uint32_t index = 0; index < states.size() && depth == 0; ++index) {
      if (states[index] || !names_marked_node(*body, body->blocks[index])) continue;
      states[index] = entry;
      pending.insert(index);
      drain();
    }
    return exit;
  }

  bool names_marked_node(const program::Body& body, const isa::Block& block) const {
    return std::ranges::any_of(std::span(body.instructions).subspan(block.first, block.count), [&](const auto& one) {
      const Edge* edge = edge_within(one.address, one.size);
      return edge != nullptr && marked_.contains(uses_.meant(edge->target));
    });
  }

  const Edge* edge_within(Address address, uint64_t size) const {
    const NodeId id = graph_.node_at(address);
    if (id == no_node) return nullptr;
    const uint64_t offset = address - graph_[id].address;
    const auto edge = std::ranges::lower_bound(graph_[id].edges, offset, {}, &Edge::at);
    return edge != graph_[id].edges.end() && edge->at < offset + size && edge->kind != Link::Kind::control ? &*edge
                                                                                                           : nullptr;
  }

  Value target_of(const Edge& edge) const {
    const Node& target = graph_[uses_.meant(edge.target)];
    if (target.kind == Node::Kind::import) return {};
    return {Area::image, static_cast<int64_t>(target.address + edge.offset)};
  }

  static Value moved(Value value, int64_t by, bool is_vague) {
    if (value.area != Area::stack && value.area != Area::image) return value;
    // No frame or table is so large, and sums of what is left cannot overflow.
    if (by > INT32_MAX || by < INT32_MIN) return {};
    return {value.area, static_cast<int64_t>(static_cast<uint64_t>(value.at) + static_cast<uint64_t>(by)),
            value.is_vague || is_vague};
  }

  static Value sum_of(const State& state, const Place& place) {
    const Value base = state.registers[place.base];
    const Value pointer = base.area == Area::unknown && place.scale == 1 ? state.registers[place.index] : base;
    return moved(pointer, place.number, place.index != isa::no_register);
  }

  Value load(const State& state, const Value& from, const Effect& effect) {
    const Lead lead = lead_of(state, from);
    if (lead >= Lead::maybe) {
      const bool is_look = effect.size == 1 || effect.operation == Operation::compare;
      (is_look && lead == Lead::direct ? fate_.is_inspected : fate_.is_lost) = true;
      return {};
    }
    if (effect.size < 8) return {};
    if (from.area == Area::stack) {
      if (from.is_vague || effect.size > 8)
        return holds_lead(state, from.at - (from.is_vague ? nearby : 0),
                          from.at + (from.is_vague ? nearby : effect.size))
                   ? Value{Area::string, 0, true}
                   : Value();
      const auto word = state.words.find(from.at);
      return word == state.words.end() ? Value() : word->second;
    }
    if (from.area != Area::image) return {};
    if (lead == Lead::through_table && (from.is_vague || effect.size > 8)) return any_entry(graph_[node_of(from)]);
    if (const auto stored = stored_.find(from.at); stored != stored_.end()) return stored->second;
    const Edge* edge = edge_within(static_cast<Address>(from.at), 1);
    return edge != nullptr ? target_of(*edge) : Value();
  }

  // From a table of records, an unknown offset may as well give another field.
  Value any_entry(const Node& table) {
    const bool holds_string = std::ranges::any_of(
        table.edges, [&](const Edge& edge) { return lead_of(State(), target_of(edge)) == Lead::direct; });
    if (!holds_string) lose();
    return {Area::string, 0, !holds_string || table.edges.size() < table.bytes.size() / 8};
  }

  void store(State& state, const Value& to, const Value& value) {
    const Lead lead = lead_of(state, value);
    if (to.area == Area::stack && !to.is_vague) {
      state.words.erase(to.at);
      if (value.area != Area::unknown) state.words.emplace(to.at, value);
    } else if (lead != Lead::none && node_of(to) != no_node && !to.is_vague && value.area != Area::stack) {
      stored_.emplace(to.at, value);
      mark(node_of(to), Lead::through_table);
    } else if (lead != Lead::none) {
      lose();
    }
  }

  void step(State& state, const Instruction& instruction, unsigned depth) {
    ++steps_;
    const Edge* edge = edge_within(instruction.address, instruction.size);
    const bool is_access = edge != nullptr && edge->kind == Link::Kind::access;
    const auto named = [&](const Place& place) {
      const bool is_indexed =
          place.index != isa::no_register || (place.base != isa::no_register && !convention_.builds_addresses_in_steps);
      return moved(target_of(*edge), 0, is_indexed);
    };
    const auto address_of = [&](const Place& place) { return is_access ? named(place) : sum_of(state, place); };
    effects_.clear();
    semantics_.add_effects(instruction, effects_);
    for (const Effect& effect : effects_) {
      const auto read = [&](const Place& place) {
        if (place.kind == Place::Kind::unknown) return Value();
        if (place.kind == Place::Kind::memory) return load(state, address_of(place), effect);
        const bool is_field =
            place.number != 0 || place.base == isa::no_register || convention_.builds_addresses_in_steps;
        return edge != nullptr && takes_address(*edge) && is_field ? named(place) : sum_of(state, place);
      };
      const Value result = result_of(state, effect, {read(effect.first), read(effect.second)}, edge != nullptr);
      if (effect.to.kind == Place::Kind::memory) {
        store(state, address_of(effect.to), result);
      } else if (effect.to.kind == Place::Kind::unknown) {
        fate_.is_lost |= lead_of(state, result) > Lead::near;  // It is in a vector register.
      } else if (effect.to.base == convention_.stack_pointer) {
        if (result.area == Area::stack) state.registers[effect.to.base] = {Area::stack, result.at};
      } else if (effect.to.base < isa::no_register && effect.to.base != isa::flags_register) {
        state.registers[effect.to.base] = result;
      }
    }
    if (instruction.flow == Flow::call || instruction.flow == Flow::indirect_call) call(state, instruction, depth);
  }

  Value result_of(const State& state, const Effect& effect, Both<Value> operands, bool has_edge) const {
    const Value either = operands.a.area == Area::unknown || lead_of(state, operands.b) > lead_of(state, operands.a)
                             ? operands.b
                             : operands.a;
    const bool is_constant = effect.second.kind == Place::Kind::value && effect.second.base == isa::no_register;
    const int64_t constant = is_constant && !has_edge ? std::max(effect.second.number, -INT64_MAX) : 0;
    switch (effect.operation) {
      case Operation::move: return operands.a;
      case Operation::add: return moved(either, constant, !is_constant);
      case Operation::subtract:
        return operands.b.area == Area::unknown ? moved(operands.a, -constant, !is_constant) : Value();
      case Operation::shift_left: return is_constant && constant == 0 ? operands.a : Value();
      case Operation::bit_or:  // With zero, it is how AArch64 copies a register.
      case Operation::bit_and:
      case Operation::choose:
      case Operation::mix: return either;
      default: return {};
    }
  }

  Bytes string_at(const Value& value) const {
    return value.area == Area::image ? until_nul(image_.bytes_from(static_cast<Address>(value.at)).substr(0, KiB)) : "";
  }

  void call(State& state, const Instruction& instruction, unsigned depth) {
    const program::Program& program = graph_.program();
    const program::Program::Place place = program.place_of(instruction.target);
    const bool is_named = instruction.use != isa::Use::none && place.kind != program::Program::Place::Kind::section;
    Call made{is_named ? place.name : ""};
    const LibraryCall known = library_call(made.callee);
    std::array<Lead, 6> leads{};
    for (size_t at = 0; at < leads.size(); ++at) {
      const Value& argument = state.registers[convention_.arguments[at]];
      made.strings[at] = string_at(argument);
      if (at >= known.first_source && at < known.end_of_sources) leads[at] = lead_of(state, argument);
    }
    for (; made.argument < leads.size(); ++made.argument) {
      if (leads[made.argument] == Lead::direct || leads[made.argument] == Lead::through_table)
        fate_.calls.push_back(made);
    }
    // Further arguments lie on the stack, and those of a va_list in some caller's frame.
    const int64_t top = state.registers[convention_.stack_pointer].at;
    const bool takes_more = known.end_of_sources > leads.size();
    const bool is_passed = std::ranges::max(leads) != Lead::none ||
                           (takes_more && holds_lead(state, top, known.takes_list ? INT64_MAX : top + 8)) ||
                           (takes_more && std::ranges::any_of(convention_.further_arguments, [&](isa::Register at) {
                              return at != isa::no_register && lead_of(state, state.registers[at]) > Lead::near;
                            }));

    // A static program has its own puts, and how that reads a string says nothing about the string.
    const Function* callee = instruction.use == isa::Use::control ? program.function_at(instruction.target) : nullptr;
    if (known.role == ArgumentUse::unknown && callee != nullptr && !callee->is_stub &&
        callee->address() == instruction.target) {
      call_own(state, *callee, instruction, is_passed, depth);
      return;
    }
    const Value result = call_library(state, known, made, is_passed);
    for (isa::Register at = 0; at < isa::flags_register; ++at) {
      if ((convention_.kept_by_calls >> at & 1) == 0 && at != convention_.stack_pointer) state.registers[at] = {};
    }
    state.registers[convention_.result] = result;
  }

  // A compiler knows which registers its own functions leave alone, so none is taken for overwritten.
  void call_own(State& state, const Function& callee, const Instruction& instruction, bool is_passed, unsigned depth) {
    if (is_passed && depth == deepest_call) lose();
    if (is_passed && depth < deepest_call) {
      const State before = state;
      if (instruction.flow == Flow::call && convention_.return_address.kind == Place::Kind::memory)
        state.registers[convention_.stack_pointer].at -= 8;
      state = run_function(callee, state, depth + 1).value_or(State());
      for (isa::Register at = 0; at < isa::flags_register; ++at) {
        if ((convention_.kept_by_calls >> at & 1) != 0 || at == convention_.stack_pointer)
          state.registers[at] = before.registers[at];
      }
      const int64_t top = state.registers[convention_.stack_pointer].at;
      state.words.erase(state.words.begin(), state.words.lower_bound(top));
      state.copies.erase(state.copies.begin(), state.copies.lower_bound(top));
    } else {
      state.registers[convention_.result] = {};
    }
    if (const auto getter = getters_.find(&callee); getter != getters_.end())
      state.registers[convention_.result] = getter->second;
  }

  // Returns its result.
  Value call_library(State& state, const LibraryCall& known, const Call& made, bool is_passed) {
    const Value first = state.registers[convention_.arguments[0]];
    const Value string = is_passed ? Value{Area::string} : Value();
    switch (known.role) {
      case ArgumentUse::shows: return {};
      case ArgumentUse::returns: return string;
      case ArgumentUse::allocates: store(state, first, string); return {};
      case ArgumentUse::copies:
        if (is_passed) copy_to(state, first, made);
        return known.end_of_sources > made.strings.size() ? Value() : first;
      default: fate_.is_lost |= is_passed; return {};
    }
  }

  void copy_to(State& state, const Value& buffer, const Call& made) {
    int64_t length = 0;
    for (const Bytes part : made.strings) length += std::ssize(part);
    if (buffer.area == Area::stack) {
      state.copies.emplace(buffer.at, buffer.at + std::max({length, length_, int64_t{1}}));
    } else if (node_of(buffer) != no_node) {
      mark(node_of(buffer), Lead::direct);
    } else if (buffer.area != Area::string) {
      lose();
    }
  }

  const Graph& graph_;
  const program::Image& image_;
  Uses& uses_;
  const Budget& clock_;
  const isa::Semantics& semantics_;
  const isa::Semantics::Convention convention_;

  StringFate fate_;
  int64_t length_ = 0;
  std::map<NodeId, Lead> marked_;
  std::map<int64_t, Value> stored_;           // Variables that code points at the string.
  std::map<const Function*, Value> getters_;  // With their results.
  std::set<NodeId> pending_;
  std::vector<Effect> effects_;
  size_t steps_ = 0;
};

}  // namespace

StringFate follow_string(const Graph& graph, Uses& uses, NodeId string, const Budget& clock) {
  return StringTrail(graph, uses, clock).run(string);
}

}  // namespace binsmith::diff
