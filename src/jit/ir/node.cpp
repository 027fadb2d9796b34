#include "jit/ir/node.h"

#include <emmintrin.h>

#include <array>
#include <bit>
#include <cmath>

#include "jit/ir/machine.h"

namespace binsmith::jit {
namespace {

__extension__ using Wide = unsigned __int128;
__extension__ using SignedWide = __int128;

uint64_t integer_flags(uint64_t result, bool carry, uint64_t overflow, unsigned size) {
  const unsigned top = 8 * size - 1;
  return (carry ? carry_flag : 0) | (std::popcount(result & 0xff) % 2 == 0 ? parity_flag : 0) |
         ((result & mask_of(size)) == 0 ? zero_flag : 0) | ((result >> top & 1) != 0 ? sign_flag : 0) |
         ((overflow >> top & 1) != 0 ? overflow_flag : 0);
}

uint64_t float_flags(double a, double b) {
  if (std::isunordered(a, b)) return zero_flag | parity_flag | carry_flag;
  return a == b ? zero_flag : a < b ? carry_flag : 0;
}

bool satisfies(int64_t predicate, double a, double b) {
  const std::array<bool, 4> answers = {a == b, a < b, a <= b, std::isunordered(a, b)};
  return answers[static_cast<size_t>(predicate & 3)] != ((predicate & 4) != 0);
}

// In assembly, since a compiler may swap the operands, and their order decides which NaN comes out.
double arithmetic(Op op, double a, double b) {
  // NOLINTBEGIN(bugprone-branch-clone): it does not look inside asm.
  switch (op) {
    case Op::float_add: asm("addsd %1, %0" : "+x"(a) : "x"(b)); break;
    case Op::float_subtract: asm("subsd %1, %0" : "+x"(a) : "x"(b)); break;
    case Op::float_multiply: asm("mulsd %1, %0" : "+x"(a) : "x"(b)); break;
    case Op::float_divide: asm("divsd %1, %0" : "+x"(a) : "x"(b)); break;
    case Op::float_minimum: asm("minsd %1, %0" : "+x"(a) : "x"(b)); break;
    case Op::float_maximum: asm("maxsd %1, %0" : "+x"(a) : "x"(b)); break;
    default: asm("sqrtsd %0, %0" : "+x"(a)); break;
  }
  // NOLINTEND(bugprone-branch-clone)
  return a;
}

uint64_t evaluate_float(const Node& node, uint64_t a, uint64_t b) {
  const auto x = std::bit_cast<double>(a);
  const auto y = std::bit_cast<double>(b);
  switch (node.op) {
    case Op::flags_of_floats: return float_flags(x, y);
    case Op::float_mask: return satisfies(node.immediate, x, y) ? ~uint64_t{0} : 0;
    case Op::integer_to_float: return std::bit_cast<uint64_t>(static_cast<double>(sign_extended(a, node.size)));
    case Op::float_to_integer:
      return node.size == 8 ? static_cast<uint64_t>(_mm_cvttsd_si64(_mm_set_sd(x)))
                            : static_cast<uint32_t>(_mm_cvttsd_si32(_mm_set_sd(x)));
    default: return std::bit_cast<uint64_t>(arithmetic(node.op, x, y));
  }
}

}  // namespace

uint64_t evaluate(const Node& node, uint64_t a, uint64_t b, uint64_t c) {
  const uint64_t mask = mask_of(node.size);
  const auto count = static_cast<unsigned>(b) & (8U * node.size - 1);
  const auto signed_a = static_cast<int64_t>(a);
  const auto signed_b = static_cast<int64_t>(b);
  switch (node.op) {
    case Op::constant: return static_cast<uint64_t>(node.immediate);
    case Op::thread_pointer: return reinterpret_cast<uint64_t>(__builtin_thread_pointer());
    case Op::add: return (a + b) & mask;
    case Op::subtract: return (a - b) & mask;
    case Op::multiply: return (a * b) & mask;
    case Op::bit_and: return a & b & mask;
    case Op::bit_or: return (a | b) & mask;
    case Op::bit_xor: return (a ^ b) & mask;
    case Op::shift_left: return (a << count) & mask;
    case Op::shift_right: return (a & mask) >> count;
    case Op::shift_right_signed: return static_cast<uint64_t>(sign_extended(a, node.size) >> count) & mask;
    case Op::rotate_left:
      return node.size == 8 ? std::rotl(a, static_cast<int>(count))
                            : std::rotl(static_cast<uint32_t>(a), static_cast<int>(count));
    case Op::extend_signed: return static_cast<uint64_t>(sign_extended(a, node.size));
    case Op::multiply_high: return static_cast<uint64_t>(Wide{a} * b >> 64);
    case Op::multiply_high_signed: return static_cast<uint64_t>(SignedWide{signed_a} * signed_b >> 64);
    case Op::divide: return b == 0 ? 0 : a / b;
    case Op::remainder: return b == 0 ? 0 : a % b;
    case Op::divide_signed: return b == 0 || signed_b == -1 ? -a : static_cast<uint64_t>(signed_a / signed_b);
    case Op::remainder_signed: return b == 0 || signed_b == -1 ? 0 : static_cast<uint64_t>(signed_a % signed_b);
    case Op::highest_bit: return static_cast<uint64_t>(std::bit_width(a | 1)) - 1;
    case Op::flags_of_subtract:
      return integer_flags(a - b, (a & mask) < (b & mask), (a ^ b) & (a ^ (a - b)), node.size);
    case Op::flags_of_add:
      return integer_flags(a + b, ((a + b) & mask) < (a & mask), ~(a ^ b) & (a ^ (a + b)), node.size);
    case Op::holds: return holds(node.condition, a) ? 1 : 0;
    case Op::select: return holds(node.condition, a) ? b : c;
    default: return evaluate_float(node, a, b);
  }
}

bool holds(Condition condition, uint64_t flags) {
  const bool carry = (flags & carry_flag) != 0;
  const bool zero = (flags & zero_flag) != 0;
  const bool sign = (flags & sign_flag) != 0;
  const bool overflow = (flags & overflow_flag) != 0;
  const std::array<bool, 8> even = {overflow,
                                    carry,
                                    zero,
                                    carry || zero,
                                    sign,
                                    (flags & parity_flag) != 0,
                                    sign != overflow,
                                    zero || sign != overflow};
  const auto number = static_cast<size_t>(condition);
  return even[number / 2] != (number % 2 == 1);
}

std::string_view name_of(Op op) {
  static constexpr auto names = std::to_array<std::string_view>(
      {"constant", "thread", "add",    "sub",    "mul",   "and",   "or",     "xor",   "shl",   "shr",   "sar",
       "rol",      "extend", "mulhu",  "mulhs",  "divu",  "divs",  "remu",   "rems",  "bsr",   "cmp",   "cmn",
       "fcmp",     "holds",  "select", "fadd",   "fsub",  "fmul",  "fdiv",   "fmin",  "fmax",  "fsqrt", "fmask",
       "tofloat",  "toint",  "load",   "store",  "guard", "read",  "write",  "input", "stack", "phi",   "apart",
       "check",    "call",   "loop",   "repeat", "link",  "leave", "nothing"});
  static_assert(names.size() == static_cast<size_t>(Op::nothing) + 1);
  return names[static_cast<size_t>(op)];
}

std::string_view name_of(Condition condition) {
  static constexpr std::array<std::string_view, 16> names = {"o", "no", "b", "ae", "e", "ne", "be", "a",
                                                             "s", "ns", "p", "np", "l", "ge", "le", "g"};
  return names[static_cast<size_t>(condition)];
}

}  // namespace binsmith::jit
