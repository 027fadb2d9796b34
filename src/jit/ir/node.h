// The one language of the JIT. A machine instruction is lifted to a few nodes, and a trace is a longer list of them.
//
// Every value is 64 bits. An integer operation looks at the low `size` bytes of its operands and zero-extends its
// result, as x86-64 does for 4 and 8. An SSE register is two values. The flags are a value too, which remembers the
// comparison that made it, so that they cost nothing until something tests them.
#pragma once

#include <cstdint>
#include <string_view>

namespace binsmith::jit {

// The index of a node in its list. Node 0 is the constant zero, and stands for a missing operand.
using Ref = uint32_t;

enum class Op : uint8_t {
  constant,
  thread_pointer,

  add,
  subtract,
  multiply,
  bit_and,
  bit_or,
  bit_xor,
  shift_left,
  shift_right,
  shift_right_signed,
  rotate_left,
  extend_signed,  // From `size` bytes to eight.
  multiply_high,
  multiply_high_signed,
  divide,
  divide_signed,
  remainder,
  remainder_signed,
  highest_bit,  // Its number. The operand is not zero.

  flags_of_subtract,
  flags_of_add,
  flags_of_floats,
  holds,   // 1 if `condition` holds for the flags in a.
  select,  // b if it holds, or else c.

  float_add,
  float_subtract,
  float_multiply,
  float_divide,
  float_minimum,
  float_maximum,
  float_root,
  float_mask,  // All ones if a and b satisfy cmpsd's predicate `immediate`.
  integer_to_float,
  float_to_integer,

  load,   // From a + immediate.
  store,  // b, to a + immediate.
  guard,  // Goes on only if `condition` holds for the flags in a.

  // Only in a lifted instruction. `immediate` is the register.
  read,
  write,

  // Only in a trace.
  input,  // Arrives in the Place `immediate`.
  stack,  // The stack pointer as it was when the tree's root was entered.
  phi,    // a on the first iteration, and b after.
  apart,  // A guard that a - b + immediate is not below c: two pieces of memory do not overlap.
  check,  // Shows a snapshot to the engine, and goes on.
  call,   // Calls `immediate` with the registers of a snapshot. Nothing but the stack pointer survives it.
  loop,   // Where `repeat` goes back to.
  repeat,
  link,   // Goes on in another tree.
  leave,  // Goes on in the interpreter.
  nothing,
};

// Numbered as x86 does, so that the lowest bit negates.
enum class Condition : uint8_t {
  overflow,
  no_overflow,
  below,
  above_or_equal,
  equal,
  not_equal,
  below_or_equal,
  above,
  sign,
  no_sign,
  parity,
  no_parity,
  less,
  greater_or_equal,
  less_or_equal,
  greater,
};

constexpr Condition operator!(Condition condition) { return Condition(static_cast<uint8_t>(condition) ^ 1U); }
constexpr bool is_equality(Condition condition) {
  return condition == Condition::equal || condition == Condition::not_equal;
}

struct Node {
  Op op = Op::constant;
  uint8_t size = 8;
  Condition condition = {};
  // A store that happens only if an exit is taken, or a value that is worked out only where it is needed.
  bool deferred = false;
  Ref a = 0;
  Ref b = 0;
  Ref c = 0;
  uint32_t snapshot = 0;
  int64_t immediate = 0;

  bool operator==(const Node&) const = default;
};

constexpr bool is_pure(Op op) { return op <= Op::float_to_integer; }
constexpr bool is_flags(Op op) { return op >= Op::flags_of_subtract && op <= Op::flags_of_floats; }
constexpr bool gives_float(Op op) { return op >= Op::float_add && op <= Op::integer_to_float; }
constexpr bool takes_floats(Op op) {
  return (op >= Op::float_add && op <= Op::float_mask) || op == Op::float_to_integer || op == Op::flags_of_floats;
}
constexpr bool is_exit(Op op) { return op == Op::guard || op == Op::apart || op == Op::check; }
constexpr bool is_transfer(Op op) { return op == Op::call || op == Op::link || op == Op::leave; }

constexpr uint64_t mask_of(unsigned size) { return ~uint64_t{0} >> (64 - 8 * size); }
constexpr int64_t sign_extended(uint64_t value, unsigned size) {
  return static_cast<int64_t>(value << (64 - 8 * size)) >> (64 - 8 * size);
}
constexpr bool fits_32_bits(int64_t value) { return value == static_cast<int32_t>(value); }

// What a pure node gives. Recording, constant folding and exits all use this one definition. It never traps.
uint64_t evaluate(const Node& node, uint64_t a, uint64_t b, uint64_t c);
bool holds(Condition condition, uint64_t flags);

std::string_view name_of(Op op);
std::string_view name_of(Condition condition);

}  // namespace binsmith::jit
