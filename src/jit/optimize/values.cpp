#include "jit/optimize/values.h"

#include <utility>

namespace binsmith::jit {
namespace {

constexpr uint64_t all_ones = ~uint64_t{0};

bool is_commutative(Op op) {
  return op == Op::add || op == Op::multiply || op == Op::bit_and || op == Op::bit_or || op == Op::bit_xor ||
         op == Op::multiply_high || op == Op::multiply_high_signed;
}

size_t hash_of(const Node& node) {
  const uint64_t operands = (uint64_t{node.a} << 32 | node.b << 8 | static_cast<uint8_t>(node.op)) * 0xff51afd7ed558ccd;
  return (operands + static_cast<uint64_t>(node.immediate)) * 0x9e3779b97f4a7c15 >> 40;
}

uint16_t bit_of(Condition condition) { return static_cast<uint16_t>(1U << static_cast<unsigned>(condition)); }
uint64_t filled_from_top(uint64_t bits) { return bits == 0 ? 0 : all_ones >> std::countl_zero(bits); }

}  // namespace

Values::Values(std::function<uint32_t()> snapshot) : snapshot_(std::move(snapshot)), table_(64) {
  append({});
  pin(append({.op = Op::stack}));
}

void Values::reserve(size_t count) {
  nodes_.reserve(count);
  facts_.reserve(count);
  table_.resize(std::bit_ceil(2 * count + 64));
}

Ref Values::append(const Node& node) {
  facts_.push_back({.maybe_ones = maybe_ones(node), .replacement = size(), .step = step_});
  nodes_.push_back(node);
  return size() - 1;
}

void Values::move_into(Body& body) {
  Vector<bool> is_seen(body.snapshots.size());
  for (Ref ref = 0; ref < size(); ++ref) {
    const auto settle = [&](Ref& value) {
      if (facts_[value].settled_by != 0 && facts_[value].settled_by < ref) value = facts_[value].replacement;
    };
    Node& node = nodes_[ref];
    if (node.op == Op::store) settle(node.b);
    if (!is_exit(node.op) || is_seen[node.snapshot]) continue;
    is_seen[node.snapshot] = true;
    for (Holding& holding : body.snapshots[node.snapshot].registers) settle(holding.value);
    for (Cell& cell : body.snapshots[node.snapshot].cells) settle(cell.value);
  }
  body.nodes = std::move(nodes_);
  body.steps.reserve(facts_.size());
  for (const Facts& facts : facts_) body.steps.push_back(facts.step);
}

Ref Values::append_exit(Node node) {
  node.snapshot = snapshot_();
  return append(node);
}

Ref Values::constant(uint64_t value) { return value == 0 ? 0 : share({.immediate = static_cast<int64_t>(value)}); }

Ref Values::share(const Node& node) {
  const auto place_of = [&](const Node& wanted) -> Ref& {
    for (size_t at = hash_of(wanted);; ++at) {
      Ref& found = table_[at & (table_.size() - 1)];
      if (found == 0 || nodes_[found] == wanted) return found;
    }
  };
  if (nodes_.size() * 2 > table_.size()) {
    for (const Ref ref : std::exchange(table_, Vector<Ref>(std::bit_ceil(nodes_.size() * 8)))) {
      if (ref != 0) place_of(nodes_[ref]) = ref;
    }
  }
  Ref& found = place_of(node);
  if (found == 0 || (found < oldest_usable_ && node.op != Op::constant)) found = append(node);
  return facts_[found].replacement;
}

Ref Values::resolve_replaced(Ref ref) {
  while (facts_[ref].replacement != ref) ref = facts_[ref].replacement;
  const Sum sum = as_sum(ref);
  return facts_[sum.base].replacement == sum.base ? ref : plus(resolve(sum.base), sum.offset);
}

Ref Values::make(Node node) {
  if (node.op == Op::constant || node.op == Op::thread_pointer) return constant(evaluate(node, 0, 0, 0));
  if (node.op == Op::holds || node.op == Op::select) {
    look_through_test(node.a, node.condition);
    const std::optional<bool> known = decide(node.a, node.condition);
    if (!known) return node.op == Op::select && node.b == node.c ? node.b : share(node);
    return node.op == Op::holds ? constant(*known ? 1 : 0) : *known ? node.b : node.c;
  }

  if (node.size < 8 && node.op != Op::float_to_integer) {
    for (Ref* operand : {&node.a, &node.b}) {
      *operand = is_constant(*operand) ? constant(static_cast<uint64_t>(sign_extended(value_of(*operand), node.size)))
                                       : narrowed(*operand, mask_of(node.size));
    }
  }
  if (is_constant(node.a) && is_constant(node.b)) {
    // Arithmetic that rounds is left for run time, where the rounding mode may differ.
    const bool exact = !gives_float(node.op) ||
                       (node.op == Op::integer_to_float && value_of(node.a) + (uint64_t{1} << 53) < uint64_t{1} << 54);
    if (exact) return constant(evaluate(node, value_of(node.a), value_of(node.b), 0));
  }
  if (is_commutative(node.op) && is_constant(node.a)) std::swap(node.a, node.b);
  if (const std::optional<Ref> simpler = simplify(node)) return *simpler;
  return share(node);
}

// Skips operations that change only bits outside the mask, such as the merge after a write to al.
Ref Values::narrowed(Ref ref, uint64_t mask) const {
  const Node& node = nodes_[ref];
  if ((mask & ~mask_of(node.size)) != 0) return ref;
  if (node.op == Op::extend_signed) return narrowed(node.a, mask);
  if (node.op == Op::bit_and && is_constant(node.b) && (value_of(node.b) & mask) == mask) return narrowed(node.a, mask);
  if (node.op == Op::bit_or && (ones(node.a) & mask) == 0) return narrowed(node.b, mask);
  if (node.op == Op::bit_or && (ones(node.b) & mask) == 0) return narrowed(node.a, mask);
  return ref;
}

std::optional<Ref> Values::simplify(Node& node) {
  switch (node.op) {
    case Op::add:
    case Op::subtract: return simplify_sum(node);
    case Op::bit_and: return simplify_and(node);
    case Op::bit_or:
    case Op::bit_xor:
      if (node.a == node.b) return node.op == Op::bit_or ? low_bytes(node.a, node.size) : 0;
      break;
    case Op::extend_signed:
      if ((ones(node.a) & ~(mask_of(node.size) >> 1)) == 0) return node.a;
      return std::nullopt;
    case Op::flags_of_subtract:
      if (node.a == node.b) return constant(evaluate(node, 0, 0, 0));
      return std::nullopt;
    default: break;
  }
  return is_constant(node.b) ? simplify_with_constant(node) : std::nullopt;
}

// Constants move outwards, so that addresses have the form base + offset.
std::optional<Ref> Values::simplify_sum(const Node& node) {
  const bool adds = node.op == Op::add;
  if (is_constant(node.b)) {
    if (node.b == 0) return low_bytes(node.a, node.size);
    if (!adds) return make(Op::add, node.size, node.a, constant(-value_of(node.b)));
    const Node inner = nodes_[node.a];
    if (inner.op != Op::add || inner.size < node.size || !is_constant(inner.b)) return std::nullopt;
    return make(Op::add, node.size, inner.a, constant(value_of(inner.b) + value_of(node.b)));
  }
  if (is_constant(node.a)) return std::nullopt;
  const Sum a = as_sum(node.a);
  const Sum b = as_sum(node.b);
  const Ref offset = constant(static_cast<uint64_t>(adds ? a.offset + b.offset : a.offset - b.offset));
  if (!adds && a.base == b.base) return low_bytes(offset, node.size);
  if (a.offset == 0 && b.offset == 0) return std::nullopt;
  return make(Op::add, node.size, make(node.op, node.size, a.base, b.base), offset);
}

std::optional<Ref> Values::simplify_and(Node& node) {
  if (node.a == node.b) return low_bytes(node.a, node.size);
  if (!is_constant(node.b)) return std::nullopt;
  const uint64_t mask = value_of(node.b) & mask_of(node.size);
  if ((ones(node.a) & ~mask) == 0) return node.a;
  if ((ones(node.a) & mask) == 0) return 0;
  if (const Ref narrow = narrowed(node.a, mask); narrow != node.a) return make(Op::bit_and, 8, narrow, constant(mask));
  if (const Node inner = nodes_[node.a]; inner.op == Op::bit_and && is_constant(inner.b)) {
    return make(Op::bit_and, 8, inner.a, constant(mask & value_of(inner.b)));
  }
  if (const Node inner = nodes_[node.a];
      mask == mask_of(4) && inner.op == Op::add && is_constant(inner.b) && inner.a != stack_ref) {
    return make(Op::add, 4, inner.a, inner.b);
  }
  node.size = 8;
  node.b = constant(mask);
  return std::nullopt;
}

std::optional<Ref> Values::simplify_with_constant(Node& node) {
  const uint64_t b = value_of(node.b);
  const auto logarithm = [&] { return constant(static_cast<uint64_t>(std::countr_zero(b))); };
  switch (node.op) {
    case Op::bit_or:
    case Op::bit_xor: return b == 0 ? std::optional(low_bytes(node.a, node.size)) : std::nullopt;
    case Op::shift_left:
    case Op::shift_right:
    case Op::shift_right_signed:
    case Op::rotate_left:
      node.b = constant(b & (8U * node.size - 1));
      if (node.b == 0) return low_bytes(node.a, node.size);
      return maybe_ones(node) == 0 ? std::optional<Ref>(0) : std::nullopt;
    case Op::multiply:
      if (b == 0) return 0;
      return std::has_single_bit(b) ? std::optional(make(Op::shift_left, node.size, node.a, logarithm()))
                                    : std::nullopt;
    case Op::divide:
      return std::has_single_bit(b) ? std::optional(make(Op::shift_right, 8, node.a, logarithm())) : std::nullopt;
    case Op::remainder:
      return std::has_single_bit(b) ? std::optional(make(Op::bit_and, 8, node.a, constant(b - 1))) : std::nullopt;
    case Op::divide_signed:
    case Op::remainder_signed: {
      if (static_cast<int64_t>(b) < 2) return std::nullopt;
      const Ref quotient = divide_signed(node.a, b);
      return node.op == Op::divide_signed ? quotient
                                          : make(Op::subtract, 8, node.a, make(Op::multiply, 8, quotient, node.b));
    }
    default: return std::nullopt;
  }
}

// The interpreter's compiler could not know the divisor. The method is Granlund and Montgomery's (1994).
Ref Values::divide_signed(Ref dividend, uint64_t divisor) {
  __extension__ using Wide = unsigned __int128;
  const auto bits = static_cast<uint64_t>(std::bit_width(divisor - 1));
  const Ref sign = make(Op::shift_right_signed, 8, dividend, constant(63));
  if (std::has_single_bit(divisor)) {
    const Ref rounded = make(Op::add, 8, dividend, make(Op::shift_right, 8, sign, constant(64 - bits)));
    return make(Op::shift_right_signed, 8, rounded, constant(bits));
  }
  const auto reciprocal = static_cast<uint64_t>((Wide{1} << (63 + bits)) / divisor + 1);
  const Ref scaled = make(Op::add, 8, make(Op::multiply_high_signed, 8, dividend, constant(reciprocal)), dividend);
  return make(Op::subtract, 8, make(Op::shift_right_signed, 8, scaled, constant(bits - 1)), sign);
}

uint64_t Values::maybe_ones(const Node& node) const {
  const uint64_t mask = mask_of(node.size);
  switch (node.op) {
    case Op::constant: return static_cast<uint64_t>(node.immediate);
    case Op::holds: return 1;
    case Op::select: return ones(node.b) | ones(node.c);
    case Op::bit_and: return ones(node.a) & ones(node.b) & mask;
    case Op::bit_or:
    case Op::bit_xor: return (ones(node.a) | ones(node.b)) & mask;
    case Op::add: return (filled_from_top(ones(node.a) | ones(node.b)) << 1 | 1) & mask;
    case Op::shift_left:
    case Op::shift_right:
    case Op::shift_right_signed:
    case Op::rotate_left: return is_constant(node.b) ? evaluate(node, ones(node.a), value_of(node.b), 0) : mask;
    case Op::load:
    case Op::subtract:
    case Op::multiply:
    case Op::float_to_integer: return mask;
    default: return all_ones;
  }
}

// C turns a comparison into 0 or 1 and then tests that. This goes back to the comparison.
void Values::look_through_test(Ref& flags_value, Condition& condition) const {
  const Node& test = nodes_[flags_value];
  if (test.op != Op::flags_of_subtract || !is_equality(condition) || !is_constant(test.b) || value_of(test.b) > 1)
    return;
  const Node& tested = nodes_[test.a];
  if (tested.op != Op::holds) return;
  condition = (condition == Condition::equal) == (value_of(test.b) == 1) ? tested.condition : !tested.condition;
  flags_value = tested.a;
}

std::optional<bool> Values::decide(Ref flags_value, Condition condition) const {
  const Node& node = nodes_[flags_value];
  if (node.op == Op::constant) return holds(condition, value_of(flags_value));
  if ((facts_[flags_value].conditions & bit_of(condition)) != 0) return true;
  if ((facts_[flags_value].conditions & bit_of(!condition)) != 0) return false;
  if (node.op != Op::flags_of_subtract) return std::nullopt;

  if (const Sum a = as_sum(node.a), b = as_sum(node.b); node.size == 8 && a.base == b.base && is_equality(condition)) {
    return (a.offset == b.offset) == (condition == Condition::equal);
  }
  if (!is_constant(node.b) || condition == Condition::parity || condition == Condition::no_parity) return std::nullopt;
  // A value with few possible bits gives the same answer at both ends of its range.
  const uint64_t most = ones(node.a) & mask_of(node.size);
  const uint64_t b = value_of(node.b) & mask_of(node.size);
  if (is_equality(condition)) return (b & ~most) != 0 ? std::optional(condition == Condition::not_equal) : std::nullopt;
  if ((most | b) > mask_of(node.size) >> 1) return std::nullopt;
  const bool at_zero = holds(condition, evaluate(node, 0, b, 0));
  return at_zero == holds(condition, evaluate(node, most, b, 0)) ? std::optional(at_zero) : std::nullopt;
}

// Has the constant on the right, and compares no more bytes than were loaded, so that the back end can test memory.
Ref Values::plainest_test(Ref flags_value, Condition condition) {
  Node test = nodes_[flags_value];
  if (test.op != Op::flags_of_subtract || !is_equality(condition)) return flags_value;
  if (is_constant(test.a)) std::swap(test.a, test.b);
  const Node& tested = nodes_[test.a];
  if (is_constant(test.b) && tested.size < test.size && (tested.op == Op::load || tested.op == Op::extend_signed)) {
    const uint64_t number = value_of(test.b);
    const bool fits = tested.op == Op::load
                          ? number <= mask_of(tested.size)
                          : std::cmp_equal(sign_extended(number, tested.size), nodes_[test.b].immediate);
    if (fits) test.size = tested.size;
  }
  return test == nodes_[flags_value] ? flags_value : make(test);
}

// The one value that decides a test, perhaps through a mask. Zero if there are two.
Ref Values::subject_of(Ref flags_value) const {
  const Node& test = nodes_[flags_value];
  if (test.op != Op::flags_of_subtract || !is_constant(test.b)) return 0;
  const Node& tested = nodes_[test.a];
  return tested.op == Op::bit_and && is_constant(tested.b) ? tested.a : test.a;
}

// An interpreter asks whether a value is nil, and a little later whether it is a table. A guard may fail early, so the
// first can ask the last question in place of them all.
void Values::merge_tests(Ref guard, Ref value) {
  constexpr Ref furthest = 120;
  const Ref subject = subject_of(nodes_[guard].a);
  if (subject == 0) return;
  Ref first = guard;
  for (Ref earlier = facts_[subject].last_test; earlier != 0 && guard - earlier < furthest;
       earlier = facts_[earlier].last_test) {
    if (nodes_[earlier].op != Op::guard || (value != subject && nodes_[nodes_[earlier].a].a != value)) continue;
    const Node& test = nodes_[nodes_[earlier].a];
    const uint64_t known = value_of(facts_[value].replacement);
    const uint64_t tested = test.a == value ? known : evaluate(nodes_[test.a], known, value_of(nodes_[test.a].b), 0);
    if (!holds(nodes_[earlier].condition, evaluate(test, tested, value_of(test.b), 0))) break;
    nodes_[earlier].a = nodes_[guard].a;
    nodes_[earlier].condition = Condition::equal;
    if (first != guard) nodes_[first] = {.op = Op::nothing};
    first = earlier;
  }
  if (first != guard) nodes_[guard] = {.op = Op::nothing};
  facts_[value].settled_by = first;
}

void Values::guard(Ref flags_value, Condition condition) {
  const Node original = nodes_[flags_value];
  flags_value = plainest_test(flags_value, condition);
  look_through_test(flags_value, condition);
  if (const std::optional<bool> known = decide(flags_value, condition)) {
    contradictory_ = contradictory_ || !*known;
    return;
  }
  const Ref guard = append_exit({.op = Op::guard, .condition = condition, .a = flags_value});
  facts_[flags_value].conditions |= bit_of(condition);

  const Node test = nodes_[flags_value];
  if (test.op != Op::flags_of_subtract || condition != Condition::equal || !is_constant(test.b)) {
    if (const Ref subject = subject_of(flags_value))
      facts_[guard].last_test = std::exchange(facts_[subject].last_test, guard);
    return;
  }
  const Ref value = low_bytes(test.a, test.size);
  const Ref known = low_bytes(test.b, test.size);
  replace(value, known);
  if (value == test.a && facts_[value].replacement == known) merge_tests(guard, value);
  if (const Sum sum = as_sum(value); sum.base != value && sum.base != 0) replace(sum.base, plus(known, -sum.offset));
  if (const Node wide = nodes_[original.a]; wide.op == Op::extend_signed && wide.a == value && wide.size == test.size)
    replace(original.a, constant(evaluate(wide, value_of(known), 0, 0)));
}

void Values::guard_equal(Ref value, Ref simpler) {
  const bool swap = is_constant(value);
  guard(make(Op::flags_of_subtract, 8, swap ? simpler : value, swap ? value : simpler), Condition::equal);
  if (as_sum(simpler).base != as_sum(value).base) replace(value, simpler);
}

void Values::replace(Ref value, Ref simpler) {
  if (is_constant(value) || facts_[as_sum(value).base].is_pinned) return;
  facts_[value].replacement = simpler;
}

}  // namespace binsmith::jit
