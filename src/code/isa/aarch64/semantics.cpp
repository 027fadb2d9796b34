#include "isa/semantics.h"

#include <bit>

#include "isa/aarch64/encoding.h"

namespace binsmith::isa {
namespace {

using a64::Word;
using enum Operation;

constexpr Register sp = 31;
const Place flags = Place::of_register(flags_register);
const Place scratch = Place::of_register(scratch_register);
const Place zero = Place::of_number(0);

// Register 31 is the stack pointer in some fields, and zero in the others.
Place or_stack(unsigned number) { return Place::of_register(static_cast<Register>(number)); }
Place or_zero(unsigned number) { return number == 31 ? zero : or_stack(number); }

Condition condition_of(uint32_t code) {
  using enum Condition;
  static constexpr std::array conditions = {equal, not_below, less, other, above, at_least, greater, other};
  return (code & 1) != 0 ? opposite(conditions[code >> 1]) : conditions[code >> 1];
}

Place given_flags(Word word) {
  using enum Condition;
  const bool negative = word.field(3, 1) != 0, is_zero = word.field(2, 1) != 0, carry = word.field(1, 1) != 0,
             overflow = word.field(0, 1) != 0;
  const auto met = [](Condition condition, bool holds) { return bit_of(holds ? condition : opposite(condition)); };
  return Place::of_number(met(equal, is_zero) | met(less, negative != overflow) |
                          met(greater, !is_zero && negative == overflow) | met(other, overflow) | met(below, !carry) |
                          met(above, carry && !is_zero));
}

// DecodeBitMasks() of the Arm manual: a rotated run of ones, repeated.
uint64_t logical_immediate(Word word) {
  const auto width = std::bit_floor(word.field(22, 1) << 6 | (~word.field(10, 6) & 0x3f) | 2);
  const uint32_t ones = word.field(10, 6) % width + 1;
  uint64_t pattern = ones == 64 ? ~uint64_t{0} : (uint64_t{1} << ones) - 1;
  for (uint32_t filled = width; filled < 64; filled *= 2) pattern |= pattern << filled;
  pattern = std::rotr(pattern, static_cast<int>(word.field(16, 6)));
  return word.field(31, 1) != 0 ? pattern : pattern & UINT32_MAX;
}

class Translation {
 public:
  Translation(const Instruction& instruction, std::vector<Effect>& out)
      : instruction_(instruction), out_(out), word_(instruction.code), size_(word_.field(31, 1) != 0 ? 8 : 4) {}

  void run() {
    if (instruction_.flow == Flow::branch) return conditional_branch();
    if (instruction_.flow == Flow::indirect_call || instruction_.flow == Flow::indirect_jump)
      return emit(go, {}, or_zero(word_.rn()));
    if (instruction_.flow != Flow::next) return;
    if (word_.is_adr() || word_.is_adrp()) return emit(move, result(), target());
    if (word_.is(0x1c000000, 0x10000000)) return with_immediate();
    if (word_.is(0x0e000000, 0x0a000000)) return with_registers();
    if (word_.is(0x3a000000, 0x28000000)) return access_pair();
    if (word_.is(0x3a000000, 0x38000000) && !word_.is(0x01200c00, 0x00200000)) return access_one();
    if (word_.is(0x5f203c00, 0x1e202000) || word_.is(0x5f200c00, 0x1e200400)) return emit(move, flags, {});  // fcmp
    for (uint32_t written = word_.written_registers(); written != 0; written &= written - 1)
      emit(move, or_zero(static_cast<unsigned>(std::countr_zero(written))), {});
  }

 private:
  Place result() const { return or_zero(word_.rd()); }
  Place target() const { return Place::of_number(static_cast<int64_t>(instruction_.target)); }
  bool sets_flags() const { return word_.field(29, 1) != 0; }

  void emit(Operation operation, Place to, Place first, Place second = {}) {
    out_.push_back({operation, to, first, second, size_});
  }

  void conditional_branch() {
    if (word_.is(0xff000000, 0x54000000))
      return out_.push_back({branch, {}, flags, {}, 8, condition_of(word_.field(0, 4))});
    Condition condition = word_.field(24, 1) != 0 ? Condition::not_equal : Condition::equal;
    const uint32_t bit = word_.field(31, 1) << 5 | word_.field(19, 5);
    const bool tests_sign = word_.is_branch_14() && bit % 32 == 31;
    if (tests_sign) condition = condition == Condition::equal ? Condition::at_least : Condition::less;
    emit(bit_and, scratch, result(),
         word_.is_branch_14() && !tests_sign ? Place::of_number(int64_t{1} << bit) : result());
    emit(compare, scratch, scratch, zero);
    out_.push_back({branch, {}, scratch, {}, 8, condition});
  }

  void add_or_subtract(Place to, Place first, Place second) {
    const bool subtracts = word_.field(30, 1) != 0;
    if (sets_flags() && subtracts) emit(compare, flags, first, second);
    emit(subtracts ? subtract : add, scratch, first, second);
    if (sets_flags() && !subtracts) emit(compare, flags, scratch, zero);
    emit(move, sets_flags() ? result() : to, scratch);
  }

  void logical(Place to, Place second) {
    const uint32_t kind = word_.field(29, 2);
    emit(std::array{bit_and, bit_or, bit_xor, bit_and}[kind], scratch, or_zero(word_.rn()), second);
    if (kind == 3) emit(compare, flags, scratch, zero);
    emit(move, kind == 3 ? result() : to, scratch);
  }

  void with_immediate() {
    const uint32_t shift = word_.field(21, 2) * 16;
    const auto wide = static_cast<int64_t>(uint64_t{word_.field(5, 16)} << shift);
    const uint32_t rotation = word_.field(16, 6);
    const uint32_t top = word_.field(10, 6);
    switch (word_.field(23, 3)) {
      case 2:
        return add_or_subtract(or_stack(word_.rd()), or_stack(word_.rn()),
                               Place::of_number(int64_t{word_.field(10, 12)} << (12 * word_.field(22, 1))));
      case 4: return logical(or_stack(word_.rd()), Place::of_number(static_cast<int64_t>(logical_immediate(word_))));
      case 5:
        if (word_.field(29, 2) != 3)
          return emit(move, result(), Place::of_number(word_.field(30, 1) != 0 ? wide : ~wide));
        emit(bit_and, scratch, result(), Place::of_number(static_cast<int64_t>(~(uint64_t{0xffff} << shift))));
        return emit(bit_or, result(), scratch, Place::of_number(wide));
      case 6:  // Bit fields, which spell the shifts and extensions.
        if (word_.field(29, 2) == 1) return emit(bit_or, result(), result(), or_zero(word_.rn()));
        if (top < rotation)
          return emit(shift_left, result(), or_zero(word_.rn()), Place::of_number(8 * size_ - rotation));
        emit(shift_right, scratch, or_zero(word_.rn()), Place::of_number(rotation));
        return emit(bit_and, result(), scratch,
                    Place::of_number(static_cast<int64_t>(~uint64_t{0} >> (63 - top + rotation))));
      default: return emit(mix, result(), or_zero(word_.rn()), or_zero(word_.rm()));
    }
  }

  void with_registers() {
    const Place first = or_zero(word_.rn());
    const Place second = or_zero(word_.rm());
    if (word_.is(0x1f200000, 0x0b200000)) {  // With an extended register.
      emit(shift_left, scratch, second, Place::of_number(word_.field(10, 3)));
      return add_or_subtract(or_stack(word_.rd()), or_stack(word_.rn()), scratch);
    }
    if (word_.field(28, 1) == 0) {  // With a shifted one.
      emit(word_.field(22, 2) == 0 ? shift_left : shift_right, scratch, second, Place::of_number(word_.field(10, 6)));
      if (word_.field(24, 1) != 0) return add_or_subtract(result(), first, scratch);
      if (word_.field(21, 1) != 0) emit(bit_xor, scratch, scratch, Place::of_number(-1));
      return logical(result(), scratch);
    }
    if (word_.is(0x1fe00000, 0x1a400000)) {  // ccmp and ccmn choose between a comparison and given flags.
      emit(word_.field(30, 1) != 0 ? add : subtract, scratch, zero,
           word_.field(11, 1) != 0 ? Place::of_number(word_.rm()) : second);
      emit(compare, scratch, first, scratch);
      return out_.push_back({choose, flags, scratch, given_flags(word_), size_, condition_of(word_.field(12, 4))});
    }
    if (word_.is(0x1fe00000, 0x1a800000)) {  // csel, csinc, csinv, csneg
      emit(word_.field(30, 1) != 0 ? bit_xor : add, scratch, second,
           Place::of_number(word_.field(30, 1) != 0 ? -1 : int64_t{word_.field(10, 1)}));
      return out_.push_back({choose, result(), first, scratch, size_, condition_of(word_.field(12, 4))});
    }
    if (word_.is(0x1f008000, 0x1b000000)) {  // madd
      emit(multiply, scratch, first, second);
      return emit(add, result(), scratch, or_zero(word_.field(10, 5)));
    }
    if (!word_.is(0x7fff0000, 0x5ac00000)) return emit(mix, result(), first, second);
    if (word_.field(10, 6) == 1) size_ = 2;
    emit(word_.field(10, 6) >= 1 && word_.field(10, 6) <= 3 ? swap_bytes : mix, result(), first, zero);
  }

  void transfer(bool loads, unsigned number, Place memory) {
    const Place value = word_.field(26, 1) != 0 ? Place() : or_zero(number);
    loads ? emit(move, value, memory) : emit(move, memory, value);
  }

  void write_back(int64_t offset) {
    size_ = 8;
    emit(move, or_stack(word_.rn()), Place::of_register(static_cast<Register>(word_.rn()), offset));
  }

  void access_one() {
    size_ = static_cast<uint8_t>(1U << word_.access_scale());
    const bool loads = word_.field(26, 1) != 0 ? word_.field(22, 1) != 0 : word_.field(22, 2) != 0;
    if (word_.is(0xc4c00000, 0xc0800000)) return;  // prfm
    Place memory = Place::in_memory(static_cast<Register>(word_.rn()), 0);
    const bool writes_back = word_.is(0x01200400, 0x00000400);
    if (word_.is_offset_access()) {
      memory.number = int64_t{word_.field(10, 12)} * size_;
    } else if (word_.field(21, 1) != 0) {
      memory.index = static_cast<Register>(word_.rm());
      memory.scale = word_.field(12, 1) != 0 ? size_ : 1;
    } else if (word_.field(10, 2) != 1) {
      memory.number = word_.signed_field(12, 9);
    }
    transfer(loads, word_.rd(), memory);
    if (writes_back) write_back(word_.signed_field(12, 9));
  }

  void access_pair() {
    size_ = static_cast<uint8_t>(4U << (word_.field(26, 1) != 0 ? word_.field(30, 2) : word_.field(31, 1)));
    const int64_t offset = word_.signed_field(15, 7) * size_;
    const int64_t start = word_.field(23, 2) == 1 ? 0 : offset;
    emit(move, scratch, or_stack(word_.rn()));  // The first load may overwrite the base.
    transfer(word_.field(22, 1) != 0, word_.rd(), Place::in_memory(scratch_register, start));
    transfer(word_.field(22, 1) != 0, word_.field(10, 5), Place::in_memory(scratch_register, start + size_));
    if (word_.field(23, 1) != 0) write_back(offset);
  }

  const Instruction& instruction_;
  std::vector<Effect>& out_;
  Word word_;
  uint8_t size_;
};

class AArch64Semantics final : public Semantics {
 public:
  Convention convention() const override {
    return {{0, 1, 2, 3, 4, 5}, 0, sp, true, 29, 0xbff80000, Place::of_register(30), {6, 7}, true};
  }

  void add_effects(const Instruction& instruction, std::vector<Effect>& out) const override {
    Translation(instruction, out).run();
  }
};

}  // namespace

const Semantics& aarch64_semantics() {
  static const AArch64Semantics semantics;
  return semantics;
}

}  // namespace binsmith::isa
