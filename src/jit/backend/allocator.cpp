#include "jit/backend/allocator.h"

#include <algorithm>
#include <utility>

#include "base/ensure.h"

namespace binsmith::jit {
namespace {

constexpr Ref never = ~Ref{0};
// Owns a slot for the length of one node.
constexpr Ref temporary = never;

// Scratch registers first, so that the interpreter's own state tends to stay where it is. rcx and rdx come late, as
// shifts and divisions want them, and so do xmm0 and xmm1, which may hold a call's result.
constexpr std::array<Register, 14> general_order = {6, 7, 8, 9, 10, 11, rcx, rdx, rbx, rbp, 12, 13, 14, 15};
constexpr std::array<Register, 16> xmm_order = {18, 19, 20, 21, 22, 23, 24, 25, 26, 27, 28, 29, 30, 31, 17, 16};

bool is_high_half(Place place) { return place >= xmm_high && place < flags; }
Register high_half_of(Register low) { return static_cast<Register>(low - xmm_low + xmm_high); }
Operand operand_at(Place place) { return place >= first_slot ? slot(place) : reg(place); }

}  // namespace

Allocator::Allocator(const Body& body, Assembler& code) : body_(body), code_(code), values_(body.nodes.size()) {
  const auto loop = std::ranges::find(body.nodes, Op::loop, &Node::op);
  loop_ = loop == body.nodes.end() ? 0 : static_cast<Ref>(loop - body.nodes.begin());
  find_uses();
  choose_classes();
}

bool Allocator::is_held(Ref ref) const {
  const Node& node = body_.nodes[ref];
  return node.op != Op::constant && node.op != Op::stack && !node.deferred;
}

void Allocator::find_uses() {
  const auto end = static_cast<Ref>(body_.nodes.size() - 1);
  for (Ref position = 0; position <= end; ++position) {
    const Node& node = body_.nodes[position];
    if (!is_held(position)) continue;
    if (node.op == Op::phi) {
      note_use(node.a, position, true);
      values_[position].last_use = loop_;
      continue;
    }
    each_operand(node, [&](Ref operand) { note_use(operand, position, true); });
    if (is_exit(node.op) || is_transfer(node.op)) {
      Snapshot::each_ref(body_.snapshots[node.snapshot],
                         [&](Ref ref) { note_use(ref, position, is_transfer(node.op)); });
    }
    if (is_transfer(node.op)) {
      for (const Holding& holding : body_.snapshots[node.snapshot].registers)
        values_[holding.value].hint = holding.name;
    }
  }
  for (const Node& node : body_.nodes) {
    if (node.op == Op::phi) note_use(node.b, end, true);
  }
}

void Allocator::note_use(Ref ref, Ref position, bool on_trace) {
  if (body_.nodes[ref].op == Op::constant) return;
  if (body_.nodes[ref].deferred) {
    return each_operand(body_.nodes[ref], [&](Ref operand) { note_use(operand, position, on_trace); });
  }
  Value& value = values_[ref];
  const bool is_invariant = ref < loop_ && position > loop_ && body_.nodes[ref].op != Op::phi;
  value.last_use = std::max(value.last_use, is_invariant ? never : position);
  if (on_trace) value.uses.push_back(position);
}

void Allocator::choose_classes() {
  Vector<bool> is_integer(values_.size());
  for (const Node& node : body_.nodes) {
    if (takes_floats(node.op)) values_[node.a].prefers_xmm = values_[node.b].prefers_xmm = true;
    if ((is_pure(node.op) && !takes_floats(node.op)) || node.op == Op::load || node.op == Op::store)
      is_integer[node.a] = true;
  }
  for (Ref ref = 0; ref < values_.size(); ++ref) {
    const Node& node = body_.nodes[ref];
    const bool repeats_float = node.op == Op::phi && gives_float(body_.nodes[node.b].op);
    values_[ref].prefers_xmm = (values_[ref].prefers_xmm || repeats_float) && !is_integer[ref] && node.size == 8;
  }
}

void Allocator::advance(Ref position) {
  position_ = position;
  locked_ = 0;
  for (Ref& owner : std::span(owners_).first(places_used_)) {
    if (owner != 0 && (owner == temporary || values_[owner].last_use < position)) owner = 0;
  }
}

Ref Allocator::next_use(Ref ref) const {
  const Value& value = values_[ref];
  if (const auto next = std::ranges::lower_bound(value.uses, position_); next != value.uses.end()) return *next;
  const auto again = std::ranges::upper_bound(value.uses, loop_);
  return value.last_use == never && again != value.uses.end() ? *again + static_cast<Ref>(values_.size()) : never;
}

bool Allocator::is_free(Place place) const {
  return place < xmm_high && place != rax && place != rsp && owners_[place] == 0 && !contains(locked_, place);
}

Register Allocator::take(bool xmm, Place hint) {
  const std::span<const Register> order = xmm ? std::span<const Register>(xmm_order) : general_order;
  Register chosen = hint;
  if (!is_free(hint) || is_xmm(hint) != xmm) {
    chosen = std::ranges::max(order, {}, [&](Register name) -> uint64_t {
      return contains(locked_, name) ? 0 : owners_[name] == 0 ? ~uint64_t{0} : next_use(owners_[name]) + uint64_t{1};
    });
  }
  ensure(!contains(locked_, chosen), "no node needs more registers than there are");
  evict(chosen);
  if (xmm) evict(high_half_of(chosen));
  locked_ |= only(chosen);
  return chosen;
}

Place Allocator::take_slot(Ref owner) {
  const auto free = std::find(owners_.begin() + first_slot, owners_.end(), 0);
  if (free == owners_.end()) throw GiveUp{Reason::too_many_values};
  *free = owner;
  places_used_ = std::max(places_used_, static_cast<size_t>(free - owners_.begin() + 1));
  return static_cast<Place>(free - owners_.begin());
}

void Allocator::spill(Ref ref) {
  Value& value = values_[ref];
  if (value.slot == nowhere) move({value.slot = take_slot(ref), value.place, 0});
}

void Allocator::evict(Register name) {
  const Ref owner = std::exchange(owners_[name], 0);
  if (owner == 0) return;
  spill(owner);
  values_[owner].place = nowhere;
}

void Allocator::assign(Ref ref, Register name) {
  if (const Place old = values_[ref].place; old != nowhere && owners_[old] == ref) owners_[old] = 0;
  owners_[name] = ref;
  values_[ref].place = name;
  locked_ |= only(name);
}

void Allocator::clobber(Register name) {
  locked_ |= only(name);
  const Ref owner = owners_[name];
  const auto spare = std::ranges::find_if(general_order, [&](Register other) { return is_free(other); });
  if (owner == 0 || spare == general_order.end()) return evict(name);
  move({*spare, name, 0});
  assign(owner, *spare);
}

void Allocator::receive_inputs(Ref first) {
  for (Ref ref = first; body_.nodes[ref].op == Op::input || !is_held(ref); ++ref) {
    if (body_.nodes[ref].op != Op::input) continue;
    const auto place = static_cast<Place>(body_.nodes[ref].immediate);
    (place >= first_slot ? values_[ref].slot : values_[ref].place) = place;
    owners_[place] = ref;
    places_used_ = std::max<size_t>(places_used_, place + 1);
  }
  if (const Ref result = owners_[rax]; result != 0) {
    const Register home = take(false, values_[result].hint);
    move({home, rax, 0});
    assign(result, home);
  }
}

Allocator::Move Allocator::move_of(Place to, Ref ref) const {
  const Node& node = body_.nodes[ref];
  if (node.op == Op::constant) return {to, nowhere, node.immediate};
  if (node.op == Op::stack) return {to, rsp, frame_size};
  if (!node.deferred) {
    const Place from = values_[ref].place != nowhere ? values_[ref].place : values_[ref].slot;
    ensure(from != nowhere, "a value that is still needed is in a register or a slot");
    return {to, from, 0};
  }
  Move offset = move_of(to, node.a);
  offset.plus += body_.nodes[node.b].immediate;
  return offset;
}

Register Allocator::in_general(Ref ref) {
  if (is_held(ref) && values_[ref].place < xmm_low) {
    locked_ |= only(values_[ref].place);
    return values_[ref].place;
  }
  const Register name = take(false, values_[ref].hint);
  move(move_of(name, ref));
  if (is_held(ref)) assign(ref, name);
  return name;
}

Register Allocator::in_xmm(Ref ref) {
  if (is_held(ref) && is_xmm(values_[ref].place)) {
    locked_ |= only(values_[ref].place);
    return values_[ref].place;
  }
  const Register name = take(true, nowhere);
  move(move_of(name, ref));
  if (is_held(ref)) assign(ref, name);
  return name;
}

Operand Allocator::anywhere(Ref ref) {
  if (body_.nodes[ref].op == Op::constant) return immediate(body_.nodes[ref].immediate);
  const Value& value = values_[ref];
  if (!is_held(ref) || is_high_half(value.place)) return reg(in_general(ref));
  if (value.place == nowhere) return slot(value.slot);
  locked_ |= only(value.place);
  return reg(value.place);
}

Operand Allocator::integer(Ref ref, uint8_t size) {
  const Node& node = body_.nodes[ref];
  Operand operand = node.op == Op::constant                         ? pooled(node.immediate)
                    : is_held(ref) && values_[ref].place == nowhere ? slot(values_[ref].slot)
                                                                    : reg(in_general(ref));
  operand.size = size;
  return operand;
}

Operand Allocator::floating(Ref ref) {
  if (body_.nodes[ref].op == Op::constant) return pooled(body_.nodes[ref].immediate);
  return is_held(ref) && values_[ref].place == nowhere ? slot(values_[ref].slot) : reg(in_xmm(ref));
}

Register Allocator::define(Ref ref, bool xmm, Ref reuse, Ref other) {
  const auto can_reuse = [&](Place place) {
    return place < xmm_high && is_xmm(place) == xmm && owners_[place] != 0 && dies_here(owners_[place]) &&
           (owners_[place] != other || other == reuse);
  };
  const Place hint = values_[ref].hint;
  Register name = 0;
  if (can_reuse(values_[reuse].place) && owners_[values_[reuse].place] == reuse) {
    name = values_[reuse].place;
    if (xmm) evict(high_half_of(name));
  } else {
    name = take(xmm, hint);
  }
  assign(ref, name);
  return name;
}

// Each value that the loop keeps is spilled once, here, so that to evict it inside costs no store.
void Allocator::enter_loop() {
  for (Ref ref = 0; ref < loop_; ++ref) {
    Value& value = values_[ref];
    if (body_.nodes[ref].op == Op::phi) {
      if (value.place != nowhere && next_use(ref) == never && owners_[general_order.back()] != 0) evict(value.place);
      if (value.place != nowhere && value.slot != nowhere) owners_[std::exchange(value.slot, nowhere)] = 0;
      at_loop_top_.push_back({body_.nodes[ref].b, value.place != nowhere ? value.place : value.slot});
      for (Ref feeder = body_.nodes[ref].b; feeder > loop_; feeder = body_.nodes[feeder].a)
        values_[feeder].hint = value.place;
    } else if (is_held(ref) && value.last_use == never) {
      spill(ref);
      if (value.place != nowhere && (next_use(ref) == never || is_high_half(value.place))) evict(value.place);
      if (value.place != nowhere) at_loop_top_.push_back({ref, value.place});
    }
  }
}

void Allocator::repeat_loop() {
  Vector<Move> moves;
  for (const Placed& wanted : at_loop_top_) {
    moves.push_back(move_of(wanted.place, wanted.value));
    if (wanted.place >= first_slot && owners_[wanted.place] == 0) owners_[wanted.place] = temporary;
  }
  move_all(std::move(moves));
}

void Allocator::hand_over(const Snapshot& snapshot) {
  Vector<Move> moves;
  int64_t stack = 0;
  for (const Holding& holding : snapshot.registers) {
    if (holding.name == rsp) stack = move_of(rsp, holding.value).plus;
    if (holding.name != rsp && holding.name != flags) moves.push_back(move_of(holding.name, holding.value));
  }
  move_all(std::move(moves));
  code_.emit(ZYDIS_MNEMONIC_LEA, {reg(rsp), memory(rsp, stack)});
}

Vector<Placed> Allocator::places_for(const Snapshot& snapshot) const {
  Vector<Placed> places;
  places.reserve(12);
  const auto add = [&](Ref ref, const auto& self) -> void {
    const Node& node = body_.nodes[ref];
    if (is_held(ref)) {
      if (std::ranges::find(places, ref, &Placed::value) == places.end()) places.push_back({ref, move_of(0, ref).from});
    } else if (node.op != Op::constant) {
      each_operand(node, [&](Ref operand) { self(operand, self); });
    }
  };
  Snapshot::each_ref(snapshot, [&](Ref ref) { add(ref, add); });
  return places;
}

Place Allocator::save(Place place) {
  const Place copy = take_slot(temporary);
  move({copy, place, 0});
  return copy;
}

// As if all at once. High halves go last, since writing a low half may clear them, and after them rax, which the other
// moves may use.
void Allocator::move_all(Vector<Move> moves) {
  const auto stays = [](const Move& one) { return one.to == one.from && one.plus == 0; };
  const auto is_written = [&](Place place) {
    return std::ranges::any_of(moves, [&](const Move& one) { return one.to == place && !stays(one); });
  };
  const auto is_late = [](const Move& one) { return is_high_half(one.to) || one.to == rax; };
  for (Move& one : moves) {
    const bool is_high = is_high_half(one.from);
    const bool is_spoiled =
        is_written(one.from) || (is_high && is_written(static_cast<Place>(one.from - xmm_high + xmm_low)));
    if (is_high ? is_spoiled || !stays(one) : is_late(one) && is_spoiled) one.from = save(one.from);
  }
  RegisterSet busy = only(rax) | only(rsp);
  for (const Move& one : moves) {
    for (const Place place : {one.to, one.from})
      busy |= place < flags ? only(is_high_half(place) ? place - 16U : place) : 0;
  }
  std::erase_if(moves, stays);
  std::ranges::stable_sort(moves, {}, [&](const Move& one) { return is_late(one) ? one.to == rax ? 2 : 1 : 0; });

  while (!moves.empty()) {
    const auto ready = std::ranges::find_if(moves, [&](const Move& one) {
      return (!is_late(one) || &one == &moves.front()) &&
             std::ranges::none_of(moves, [&](const Move& other) { return &other != &one && other.from == one.to; });
    });
    if (ready != moves.end()) {
      move(*ready);
      moves.erase(ready);
      continue;
    }
    const Place blocked = moves.front().to;
    const RegisterSet idle = ~busy & RegisterSet{0xffff} << (is_xmm(blocked) ? xmm_low : 0);
    const Place copy = idle == 0 ? take_slot(temporary) : static_cast<Place>(std::countr_zero(idle));
    busy |= idle & -idle;
    move({copy, blocked, 0});
    for (Move& one : moves) one.from = one.from == blocked ? copy : one.from;
  }
}

void Allocator::move(const Move& one) {
  if (is_high_half(one.from)) {
    const Place copy = one.to >= first_slot && one.plus == 0 ? one.to : take_slot(temporary);
    code_.emit(ZYDIS_MNEMONIC_MOVHPS, {slot(copy), reg(one.from)});
    if (copy != one.to) move({one.to, copy, one.plus});
  } else if (is_high_half(one.to)) {
    Operand from = pooled(one.plus);
    if (one.from != nowhere) {
      const bool is_in_memory = one.from >= first_slot && one.plus == 0;
      const Place copy = is_in_memory ? one.from : take_slot(temporary);
      if (!is_in_memory) move({copy, one.from, one.plus});
      from = slot(copy);
    }
    code_.emit(ZYDIS_MNEMONIC_MOVHPS, {reg(one.to), from});
  } else if (one.from == nowhere || one.plus == 0) {
    code_.copy(operand_at(one.to), one.from == nowhere ? immediate(one.plus) : operand_at(one.from));
  } else {
    const Register sum = one.to < xmm_low ? one.to : rax;
    if (one.from >= xmm_low) code_.copy(reg(sum), operand_at(one.from));
    code_.emit(ZYDIS_MNEMONIC_LEA, {reg(sum), memory(one.from < xmm_low ? one.from : sum, one.plus)});
    code_.copy(operand_at(one.to), reg(sum));
  }
}

}  // namespace binsmith::jit
