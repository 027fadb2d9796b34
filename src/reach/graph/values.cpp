// Runs a function on symbols in place of numbers, in sweeps until what enters each block stays the same.
//
// Only the frame's slots are remembered, which is what unoptimised code needs. Nothing here is proved: a store through
// an unknown pointer is taken to miss the frame, and a call to keep every register but its result, since code that
// reads one afterwards must know that it was kept.
#include "reach/graph/values.h"

#include <cstring>
#include <map>
#include <set>

#include "program/image.h"

namespace binsmith::reach {
namespace {

using isa::Effect;
using isa::Flow;
using isa::Operation;
using isa::Place;
using Purpose = FormedAddress::Kind;

constexpr size_t most_slots = 256;
constexpr int most_sweeps = 6;
constexpr int sweeps_for_addresses = 3;  // The second finds what each loop changes, and the third by how much.
constexpr int64_t largest_escaped_object = 256;

Term number(uint64_t value) { return {Term::zero, static_cast<int64_t>(value)}; }
uint64_t bits(Term term) { return static_cast<uint64_t>(term.offset); }

std::optional<Term> fold(Operation operation, uint64_t a, uint64_t b) {
  switch (operation) {
    case Operation::bit_and: return number(a & b);
    case Operation::bit_or: return number(a | b);
    case Operation::bit_xor: return number(a ^ b);
    case Operation::shift_right: return number(a >> (b & 63));
    default: return std::nullopt;
  }
}

struct State {
  std::array<Term, isa::no_register> registers;
  std::vector<std::pair<Term, Term>> slots;  // By place.

  bool operator==(const State&) const = default;

  const Term* slot(Term place) const {
    const auto found = std::ranges::lower_bound(slots, place, {}, &std::pair<Term, Term>::first);
    return found != slots.end() && found->first == place ? &found->second : nullptr;
  }
};

class Evaluator {
 public:
  Evaluator(const program::Program& program, const program::Function& function, const program::Body& body,
            const std::function<bool(Address)>& is_harmless, std::vector<FormedAddress>* formed, Probes* probes)
      : image_(program.image()),
        function_(function),
        body_(body),
        is_harmless_(is_harmless),
        formed_(formed),
        probes_(probes),
        semantics_(isa::semantics_of(image_.machine())),
        convention_(semantics_.convention()),
        predecessors_(body.blocks.size()),
        exits_(body.blocks.size()) {
    values_.all.resize(Term::stack + 1);
  }

  Values run(const std::function<bool(uint32_t)>& is_followed) {
    const std::vector<uint32_t> order = block_order(is_followed);
    for (int sweep = 0; sweep < (formed_ != nullptr ? sweeps_for_addresses : most_sweeps); ++sweep) {
      values_.branches.clear();
      values_.stores.clear();
      values_.returns.clear();
      if (formed_ != nullptr) formed_->clear();
      bool has_changed = false;
      for (const uint32_t block : order) {
        state_ = entering(block);
        for (uint32_t at = 0; at < body_.blocks[block].count; ++at)
          step(body_.instructions[body_.blocks[block].first + at]);
        has_changed = has_changed || exits_[block] != state_;
        exits_[block] = std::move(state_);
      }
      if (!has_changed || !has_loop_) break;
    }
    return std::move(values_);
  }

 private:
  // Reverse postorder from the entry, and then from each block that it does not lead to.
  std::vector<uint32_t> block_order(const std::function<bool(uint32_t)>& is_followed) {
    std::vector<uint32_t> order;
    std::vector<bool> is_seen(body_.blocks.size());
    for (uint32_t turn = 0; turn <= body_.blocks.size() && !body_.blocks.empty(); ++turn) {
      const uint32_t root = turn == 0 ? body_.entry_block : turn - 1;
      if (is_seen[root] || !is_followed(root)) continue;
      const auto start = static_cast<ptrdiff_t>(order.size());
      is_seen[root] = true;
      for (std::vector<std::pair<uint32_t, size_t>> stack = {{root, 0}}; !stack.empty();) {
        const auto [block, next] = stack.back();
        if (next == body_.blocks[block].successors.size()) {
          order.push_back(block);
          stack.pop_back();
          continue;
        }
        stack.back().second += 1;
        const uint32_t successor = body_.blocks[block].successors[next];
        predecessors_[successor].push_back(block);
        if (is_seen[successor] || !is_followed(successor)) continue;
        is_seen[successor] = true;
        stack.emplace_back(successor, 0);
      }
      std::reverse(order.begin() + start, order.end());
    }
    return order;
  }

  State entering(uint32_t block) {
    std::vector<const State*> inputs;
    State at_entry;
    if (block == body_.entry_block) {
      at_entry.registers[convention_.stack_pointer] = {Term::stack};
      for (uint32_t index = 0; index < convention_.arguments.size(); ++index)
        at_entry.registers[convention_.arguments[index]] = intern({.kind = Value::Kind::argument, .index = index});
      inputs.push_back(&at_entry);
    }
    for (const uint32_t before : predecessors_[block]) {
      if (exits_[before]) inputs.push_back(&*exits_[before]);
      has_loop_ = has_loop_ || !exits_[before];
    }
    if (inputs.size() < 2) return inputs.empty() ? at_entry : *inputs[0];

    State state;
    std::vector<Term> terms;
    for (size_t index = 0; index < state.registers.size(); ++index) {
      terms.clear();
      for (const State* input : inputs) terms.push_back(input->registers[index]);
      state.registers[index] = merge(block, number(index), terms);
    }
    for (const auto& [place, ignored] : inputs[0]->slots) {
      terms.clear();
      for (const State* input : inputs) {
        if (const Term* term = input->slot(place)) terms.push_back(*term);
      }
      if (terms.size() == inputs.size()) state.slots.emplace_back(place, merge(block, place, terms));
    }
    return state;
  }

  // Once a merge, always a merge, or the sweeps might never agree.
  Term merge(uint32_t block, Term place, std::vector<Term>& terms) {
    std::ranges::sort(terms);
    terms.erase(std::ranges::unique(terms).begin(), terms.end());
    if (terms.size() == 1 && !merges_.contains({block, place})) return terms[0];
    const uint32_t index = merges_.try_emplace({block, place}, merges_.size()).first->second;
    values_.merges.resize(merges_.size());
    const Term merged = intern({.kind = Value::Kind::merge, .index = index});
    std::erase(terms, merged);
    values_.merges[index] = terms;
    return merged;
  }

  Term intern(const Value& value) {
    const auto [found, is_new] = indexes_.try_emplace(value, values_.all.size());
    if (is_new) values_.all.push_back(value);
    return {found->second};
  }

  Term operate(Operation operation, Term a, Term b, uint8_t size = 8) {
    using enum Operation;
    const bool commutes = operation == add || (operation >= multiply && operation <= bit_xor);
    if (commutes && a.is_number()) std::swap(a, b);
    const bool is_same = a == b && a.value != Term::unknown;
    if (operation == shift_left && b.is_number()) return operate(multiply, a, number(uint64_t{1} << (bits(b) & 63)));
    if ((operation == subtract || operation == bit_xor) && a == b && (is_same || is_clearing_)) return number(0);
    if (operation == subtract && b.is_number()) return plus(a, 0 - bits(b));
    if (operation == add && b.is_number()) return plus(a, bits(b));
    if (operation == add) return plus(make(add, {a.value}, {b.value}, 8), bits(a) + bits(b));
    if (operation == multiply && b.is_number())
      return plus(a.is_number() || b.offset == 1 ? Term{a.value} : make(multiply, {a.value}, b, 8), bits(a) * bits(b));
    if (const auto folded = a.is_number() && b.is_number() ? fold(operation, bits(a), bits(b)) : std::nullopt)
      return *folded;
    const bool only_extends = b == number(0xff) || b == number(0xffff) || b == number(UINT32_MAX);
    if (operation == bit_and && (is_same || only_extends)) return a;
    if ((operation == bit_or || operation == shift_right) && b == number(0)) return a;
    return make(operation, a, b, size);
  }

  Term make(Operation operation, Term a, Term b, uint8_t size) {
    return intern({.kind = Value::Kind::operation, .operation = operation, .size = size, .first = a, .second = b});
  }

  Term address_of(const Place& place) {
    Term term = place.base != isa::no_register ? state_.registers[place.base] : number(0);
    if (place.index != isa::no_register)
      term = operate(Operation::add, term,
                     operate(Operation::multiply, state_.registers[place.index], number(place.scale)));
    return plus(term, static_cast<uint64_t>(place.number));
  }

  void note(Term term, Purpose purpose, uint8_t size = 0) {
    if (formed_ != nullptr && !values_.is_in_frame(term)) formed_->push_back({now_, term, purpose, size});
  }

  Term read(const Place& place, uint8_t size) {
    if (place.kind == Place::Kind::unknown) return {};
    const Term term = address_of(place);
    if (place.kind == Place::Kind::value) return term;
    if (const Term* slot = state_.slot(term)) return *slot;
    note(term, Purpose::loaded_from, size);
    const std::optional<uint64_t> constant = term.is_number() ? constant_at(bits(term), size) : std::nullopt;
    return constant ? number(*constant) : intern({.kind = Value::Kind::load, .size = size, .first = term});
  }

  std::optional<uint64_t> constant_at(Address address, uint8_t size) const {
    const program::Region* region = image_.region_at(address);
    if (region == nullptr) return std::nullopt;
    if (region->section->name == ".got") return image_.pointer_at(address);
    const Bytes bytes = image_.bytes_from(address);
    if ((region->section->flags & SHF_WRITE) != 0 || size > std::min<size_t>(bytes.size(), 8)) return std::nullopt;
    uint64_t value = 0;
    std::memcpy(&value, bytes.data(), size);
    return value;
  }

  void write(const Place& place, Term term, uint8_t size) {
    if (place.kind == Place::Kind::value && place.base != isa::no_register) state_.registers[place.base] = term;
    if (place.kind != Place::Kind::memory) return;
    const Term at = address_of(place);
    values_.stores.push_back({at, term, size});
    note(at, Purpose::stored_to, size);
    if (size == 8) note(term, Purpose::passed_on);
    if (!values_.is_in_frame(at)) return escape(term);
    std::erase_if(state_.slots, [&](const auto& slot) { return slot.first >= at && slot.first < plus(at, size); });
    if (state_.slots.size() < most_slots && term.value != Term::unknown)
      state_.slots.emplace(std::ranges::lower_bound(state_.slots, at, {}, &std::pair<Term, Term>::first), at, term);
  }

  void escape(Term term) {
    if (values_.is_in_frame(term)) escaped_.insert(term);
  }

  // A callee may fill what it was given the address of. Near that, only a number is likely to be a mere first value.
  void forget_escaped() {
    std::erase_if(state_.slots, [&](const std::pair<Term, Term>& slot) {
      const auto after = escaped_.upper_bound(slot.first);
      if (after == escaped_.begin()) return false;
      const Term start = *std::prev(after);
      return start == slot.first || (slot.second.is_number() && slot.first < plus(start, largest_escaped_object));
    });
  }

  void call(const isa::Instruction& instruction, Term target) {
    const uint32_t index = calls_.try_emplace(instruction.address, calls_.size()).first->second;
    values_.calls.resize(calls_.size());
    Values::Call& call = values_.calls[index] = {instruction.address, instruction.target, target};
    if (target.is_number() && instruction.use != isa::Use::access) call.through = bits(target);
    if (values_[target].kind == Value::Kind::load && values_[target].first.is_number())
      call.through = bits(values_[target].first);
    for (size_t at = 0; at < call.arguments.size(); ++at)
      call.arguments[at] = state_.registers[convention_.arguments[at]];
    for (const Term argument : call.arguments) note(argument, Purpose::passed_on);
    const Term result = intern({.kind = Value::Kind::result, .index = index});
    if (instruction.flow != Flow::call && instruction.flow != Flow::indirect_call) {
      if (std::ranges::count(body_.jump_tables, instruction.address, &program::JumpTable::jump) == 0)
        values_.returns.emplace_back(instruction.address, result);
      return;
    }
    state_.registers[convention_.result] = result;
    if (is_harmless_(call.through)) return;
    for (const Term argument : call.arguments) escape(argument);
    forget_escaped();
  }

  void apply(const Effect& effect, const isa::Instruction& instruction) {
    const Term first = read(effect.first, effect.size);
    const Term second = read(effect.second, effect.size);
    is_clearing_ = effect.first.kind == Place::Kind::value && effect.first.base == effect.second.base;
    Term result = first;
    switch (effect.operation) {
      case Operation::move: break;
      case Operation::go: return call(instruction, first);
      case Operation::branch:
        return values_.branches.push_back({instruction.address, instruction.target, effect.condition, first});
      case Operation::choose:
        result = intern({Value::Kind::operation, Operation::choose, effect.condition, effect.size, 0, first, second,
                         state_.registers[isa::flags_register]});
        break;
      default: result = operate(effect.operation, first, second, effect.size);
    }
    const bool is_sum = effect.first.kind == Place::Kind::value && effect.first.index != isa::no_register;
    if (is_sum || effect.operation == Operation::add || effect.operation == Operation::subtract ||
        effect.operation == Operation::bit_or)
      note(result, Purpose::computed);
    write(effect.to, result, effect.size);
  }

  void fill_probes() {
    for (auto probe = probes_->lower_bound({now_, 0}); probe != probes_->end() && probe->first.first == now_; ++probe)
      probe->second = state_.registers[probe->first.second];
  }

  void step(const isa::Instruction& instruction) {
    now_ = instruction.address;
    if (probes_ != nullptr) fill_probes();
    effects_.clear();
    semantics_.add_effects(instruction, effects_);
    for (const Effect& effect : effects_) apply(effect, instruction);
    if (instruction.flow == Flow::return_) {
      values_.returns.emplace_back(now_, state_.registers[convention_.result]);
      note(state_.registers[convention_.result], Purpose::passed_on);
    }
    if (instruction.flow == Flow::call ||
        (instruction.use == isa::Use::control && !function_.contains(instruction.target)))
      call(instruction, number(instruction.target));
  }

  const program::Image& image_;
  const program::Function& function_;
  const program::Body& body_;
  const std::function<bool(Address)>& is_harmless_;
  std::vector<FormedAddress>* formed_;
  Probes* probes_;
  const isa::Semantics& semantics_;
  const isa::Semantics::Convention convention_;
  std::vector<std::vector<uint32_t>> predecessors_;
  std::vector<std::optional<State>> exits_;
  std::map<Value, uint32_t> indexes_;
  std::map<std::pair<uint32_t, Term>, uint32_t> merges_;
  std::map<Address, uint32_t> calls_;
  std::set<Term> escaped_;
  std::vector<Effect> effects_;
  State state_;
  Address now_ = 0;
  bool is_clearing_ = false;  // Both operands are one register, whatever that holds.
  bool has_loop_ = false;
  Values values_;
};

}  // namespace

// A frame may be realigned.
bool Values::is_in_frame(Term place) const {
  const Value& value = (*this)[place];
  return place.value == Term::stack ||
         (value.is(Operation::bit_and) && value.second.offset < 0 && is_in_frame(value.first));
}

const Values::Call* Values::call_at(Address address) const {
  const auto found = std::ranges::find(calls, address, &Call::address);
  return found != calls.end() ? &*found : nullptr;
}

Term Values::plain(Term term) const {
  for (int depth = 0; depth < 16 && (*this)[term].kind == Value::Kind::merge && merges[(*this)[term].index].size() == 1;
       ++depth)
    term = plus(merges[(*this)[term].index][0], bits(term));
  return term;
}

Values find_values(const program::Program& program, const program::Function& function, const program::Body& body,
                   const std::function<bool(uint32_t)>& is_followed, const std::function<bool(Address)>& is_harmless,
                   Probes* probes) {
  return Evaluator(program, function, body, is_harmless, nullptr, probes).run(is_followed);
}

Values find_addresses(const program::Program& program, const program::Function& function, const program::Body& body,
                      std::vector<FormedAddress>& formed) {
  return Evaluator(
             program, function, body, [](Address) { return false; }, &formed, nullptr)
      .run([](uint32_t) { return true; });
}

}  // namespace binsmith::reach
