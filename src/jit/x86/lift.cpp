// What the integer and scalar SSE2 instructions that compilers write mean, as nodes.
//
// An instruction's guards come before its effects, so that one which fails can be left to the processor to execute.
#include <algorithm>

#include "jit/x86/decoded.h"
#include "jit/x86/instruction.h"

namespace binsmith::jit {
namespace {

struct Unsupported {};

using DecodedOperand = ZydisDecodedOperand;
using Halves = std::array<Ref, 2>;

class Lifter {
 public:
  Lifter(const Decoded& decoded, Instruction& out, const std::function<bool(uint64_t)>& reads_any)
      : decoded_(decoded),
        out_(out),
        reads_any_(reads_any),
        first_(decoded.operands[0]),
        second_(decoded.operands[1]),
        size_(static_cast<uint8_t>(decoded.instruction.operand_width / 8)),
        wide_(size_ == 8 ? 8 : 4) {}

  void lift() {
    const ZydisDecodedInstruction& instruction = decoded_.instruction;
    require(instruction.encoding == ZYDIS_INSTRUCTION_ENCODING_LEGACY && instruction.address_width == 64 &&
            (instruction.attributes & ZYDIS_ATTRIB_HAS_LOCK) == 0 &&
            instruction.meta.category != ZYDIS_CATEGORY_STRINGOP);
    emit({});
    if (out_.hook != Hook::none) return;
    if (out_.flow != Flow::next) return control();
    if (instruction.meta.category == ZYDIS_CATEGORY_CMOV) {
      return write(
          first_,
          emit({.op = Op::select, .condition = condition(), .a = get(flags), .b = read(second_), .c = read(first_)}));
    }
    if (instruction.meta.category == ZYDIS_CATEGORY_SETCC) return write(first_, test(condition()));
    if (!move() && !arithmetic() && !scalar_float()) packed();
  }

 private:
  static void require(bool supported) {
    if (!supported) throw Unsupported{};
  }

  ZydisMnemonic mnemonic() const { return decoded_.instruction.mnemonic; }
  Condition condition() const { return Condition(decoded_.instruction.opcode & 0xf); }

  Ref emit(const Node& node) {
    out_.nodes.push_back(node);
    return static_cast<Ref>(out_.nodes.size() - 1);
  }
  Ref number(uint64_t value) { return emit({.immediate = static_cast<int64_t>(value)}); }
  Ref make(Op op, uint8_t size, Ref a, Ref b = 0) { return emit({.op = op, .size = size, .a = a, .b = b}); }
  Ref low_bytes(Ref value, unsigned size) {
    return size == 8 ? value : make(Op::bit_and, 8, value, number(mask_of(size)));
  }
  Ref get(unsigned from) { return emit({.op = Op::read, .immediate = from}); }
  void set(unsigned to, Ref value) { emit({.op = Op::write, .a = value, .immediate = to}); }
  Ref test(Condition condition) { return emit({.op = Op::holds, .condition = condition, .a = get(flags)}); }
  void guard(Condition condition, uint8_t size, Ref a, Ref b) {
    emit({.op = Op::guard, .condition = condition, .a = make(Op::flags_of_subtract, size, a, b)});
  }

  static bool is_memory(const DecodedOperand& operand) { return operand.type == ZYDIS_OPERAND_TYPE_MEMORY; }
  static bool is_xmm(const DecodedOperand& operand) {
    return operand.type == ZYDIS_OPERAND_TYPE_REGISTER &&
           ZydisRegisterGetClass(operand.reg.value) == ZYDIS_REGCLASS_XMM;
  }
  static bool is_high_byte(const DecodedOperand& operand) {
    return operand.reg.value >= ZYDIS_REGISTER_AH && operand.reg.value <= ZYDIS_REGISTER_BH;
  }
  static uint8_t size_of(const DecodedOperand& operand) { return static_cast<uint8_t>(std::min(operand.size / 8, 8)); }
  static Register index_of(ZydisRegister name) {
    const auto index = number_of(name);
    require(index.has_value());
    return *index;
  }

  Ref address(const DecodedOperand& operand) {
    if (address_ != 0) return address_;
    const auto& memory = operand.mem;
    require(memory.segment != ZYDIS_REGISTER_GS);
    const auto displacement = static_cast<uint64_t>(memory.disp.value);
    if (memory.base == ZYDIS_REGISTER_RIP) return address_ = number(out_.next + displacement);
    Ref sum = memory.base == ZYDIS_REGISTER_NONE ? 0 : get(index_of(memory.base));
    if (memory.index != ZYDIS_REGISTER_NONE) {
      const auto shift = static_cast<uint64_t>(std::countr_zero(memory.scale));
      sum = make(Op::add, 8, sum, make(Op::shift_left, 8, get(index_of(memory.index)), number(shift)));
    }
    if (memory.segment == ZYDIS_REGISTER_FS && memory.type != ZYDIS_MEMOP_TYPE_AGEN) {
      sum = make(Op::add, 8, sum, emit({.op = Op::thread_pointer}));
    }
    return address_ = displacement == 0 && sum != 0 ? sum : make(Op::add, 8, sum, number(displacement));
  }

  // Bytes above the operand's size are left as they are: most operations ignore them.
  Ref read(const DecodedOperand& operand) {
    if (operand.type == ZYDIS_OPERAND_TYPE_IMMEDIATE) return number(operand.imm.value.u);
    if (is_memory(operand)) return make(Op::load, size_of(operand), address(operand));
    const Ref whole = get(index_of(operand.reg.value));
    return is_high_byte(operand) ? make(Op::shift_right, 8, whole, number(8)) : whole;
  }

  void write(const DecodedOperand& operand, Ref value) {
    const uint8_t size = size_of(operand);
    if (is_memory(operand)) return void(make(Op::store, size, address(operand), value));
    const Register to = index_of(operand.reg.value);
    value = low_bytes(value, size);
    if (size < 4) {
      const unsigned shift = is_high_byte(operand) ? 8 : 0;
      value = make(Op::bit_or, 8, make(Op::bit_and, 8, get(to), number(~(mask_of(size) << shift))),
                   make(Op::shift_left, 8, value, number(shift)));
    }
    set(to, value);
  }

  Halves read_halves(const DecodedOperand& operand) {
    if (is_memory(operand)) {
      return {make(Op::load, 8, address(operand)), emit({.op = Op::load, .a = address(operand), .immediate = 8})};
    }
    require(is_xmm(operand));
    return {read(operand), get(high_half(operand))};
  }

  void write_halves(const DecodedOperand& operand, Ref low, Ref high) {
    if (is_memory(operand)) {
      make(Op::store, 8, address(operand), low);
      emit({.op = Op::store, .a = address(operand), .b = high, .immediate = 8});
      out_.stores_twice = true;
      return;
    }
    require(is_xmm(operand));
    set(index_of(operand.reg.value), low);
    set(high_half(operand), high);
  }

  static unsigned high_half(const DecodedOperand& operand) { return index_of(operand.reg.value) - xmm_low + xmm_high; }

  Ref pop(Ref top, uint64_t extra = 0) {
    const Ref value = make(Op::load, 8, top);
    set(rsp, make(Op::add, 8, top, number(8 + extra)));
    return value;
  }

  void control() {
    const uint8_t opcode = decoded_.instruction.opcode;
    require(out_.flow != Flow::stop && decoded_.instruction.meta.branch_type != ZYDIS_BRANCH_TYPE_FAR &&
            mnemonic() != ZYDIS_MNEMONIC_XABORT);
    // AMD's processors cut the target to 16 bits, and Intel's do not.
    require((decoded_.instruction.attributes & ZYDIS_ATTRIB_HAS_OPERANDSIZE) == 0 ||
            decoded_.instruction.raw.rex.W != 0);
    if (out_.flow == Flow::branch) {
      require(opcode >> 4 == 7 || opcode >> 4 == 8);
      out_.condition = condition();
    } else if (out_.flow == Flow::ret) {
      require(opcode == 0xc3);
      out_.destination = pop(get(rsp));
    } else if (out_.target == 0) {
      out_.destination = read(first_);
    }
  }

  bool move() {
    switch (mnemonic()) {
      case ZYDIS_MNEMONIC_NOP:
        // The other encodings are reserved, and some processors give them a meaning.
        require(decoded_.instruction.opcode == 0x90 || decoded_.instruction.opcode == 0x1f);
        break;
      case ZYDIS_MNEMONIC_ENDBR64:
      case ZYDIS_MNEMONIC_PREFETCHT0: break;
      case ZYDIS_MNEMONIC_MOV: write(first_, read(second_)); break;
      case ZYDIS_MNEMONIC_MOVZX: write(first_, low_bytes(read(second_), size_of(second_))); break;
      case ZYDIS_MNEMONIC_MOVSX:
      case ZYDIS_MNEMONIC_MOVSXD:
      case ZYDIS_MNEMONIC_CBW:
      case ZYDIS_MNEMONIC_CWDE:
      case ZYDIS_MNEMONIC_CDQE: write(first_, make(Op::extend_signed, size_of(second_), read(second_))); break;
      case ZYDIS_MNEMONIC_CDQ:
      case ZYDIS_MNEMONIC_CQO: set(rdx, sign_of(get(rax))); break;
      case ZYDIS_MNEMONIC_BSWAP: write(first_, swapped(read(first_))); break;
      case ZYDIS_MNEMONIC_LEA: write(first_, address(second_)); break;
      case ZYDIS_MNEMONIC_XCHG: {
        require(!is_memory(first_) && !is_memory(second_));
        const Ref first = read(first_);
        write(first_, read(second_));
        write(second_, first);
        break;
      }
      case ZYDIS_MNEMONIC_PUSH: {
        require(size_ == 8);
        const Ref value = read(first_);
        const Ref top = make(Op::subtract, 8, get(rsp), number(8));
        set(rsp, top);
        make(Op::store, 8, top, value);
        break;
      }
      case ZYDIS_MNEMONIC_POP:
        require(size_ == 8 && !is_memory(first_));
        write(first_, pop(get(rsp)));
        break;
      case ZYDIS_MNEMONIC_LEAVE:
        require(size_ == 8);
        set(rbp, pop(get(rbp)));
        break;
      default: return false;
    }
    return true;
  }

  // Its operand is nearly always bytecode, so all of this folds away.
  Ref swapped(Ref value) {
    require(size_ >= 4);
    for (const auto& [bits, mask] : {std::pair(8U, 0x00ff00ff00ff00ffU), {16U, 0x0000ffff0000ffffU}}) {
      const Ref up = make(Op::shift_left, 8, make(Op::bit_and, 8, value, number(mask)), number(bits));
      value =
          make(Op::bit_or, 8, up, make(Op::bit_and, 8, make(Op::shift_right, 8, value, number(bits)), number(mask)));
    }
    return size_ == 8 ? make(Op::rotate_left, 8, value, number(32)) : value;
  }

  Ref sign_of(Ref value) { return make(Op::shift_right_signed, wide_, value, number(8U * wide_ - 1)); }

  // Sets the flags as a comparison of the result with zero would, which is right for all but those named.
  void flags_from(Ref result, uint64_t wrong = 0) {
    require(wrong == 0 || !reads_any_(wrong));
    set(flags, wrong == all_flags ? 0 : make(Op::flags_of_subtract, size_, result));
  }

  void add_or_subtract(Op op, Ref a, Ref b, bool keep = true) {
    if (keep) write(first_, make(op, wide_, a, b));
    set(flags, make(op == Op::add ? Op::flags_of_add : Op::flags_of_subtract, size_, a, b));
  }

  void step(Op op) {
    require(!reads_any_(carry_flag));
    add_or_subtract(op, read(first_), number(1));
  }

  void with_carry(Op op) {
    const Ref result = make(op, wide_, make(op, wide_, read(first_), read(second_)), test(Condition::below));
    write(first_, result);
    flags_from(result, carry_flag | overflow_flag);
  }

  void logic(Op op, bool keep = true) {
    const Ref result = make(op, wide_, read(first_), read(second_));
    if (keep) write(first_, result);
    flags_from(result);
  }

  void shift(Op op) {
    Ref value = read(first_);
    if (size_ < 4 && op == Op::shift_right) value = low_bytes(value, size_);
    if (size_ < 4 && op == Op::shift_right_signed) value = make(Op::extend_signed, size_, value);
    const Ref result = make(op, wide_, value, read(second_));
    write(first_, result);
    const bool moves = second_.type == ZYDIS_OPERAND_TYPE_IMMEDIATE && second_.imm.value.u % (8U * wide_) != 0;
    flags_from(result, moves ? carry_flag | overflow_flag : all_flags);
  }

  void rotate(Ref count) {
    Ref value = read(first_);
    // Copies of a byte or a word, side by side, each turn as it would.
    if (size_ < 4) value = make(Op::multiply, 4, low_bytes(value, size_), number(mask_of(4) / mask_of(size_)));
    write(first_, make(Op::rotate_left, wide_, value, count));
    flags_from(0, all_flags);
  }

  // Processors differ in what they make of zero.
  void find_bit(bool is_lowest) {
    require(size_ >= 4);
    const Ref value = low_bytes(read(second_), size_);
    guard(Condition::not_equal, 8, value, 0);
    const Ref bits = is_lowest ? make(Op::bit_and, 8, value, make(Op::subtract, 8, 0, value)) : value;
    write(first_, make(Op::highest_bit, 8, bits));
    flags_from(value, mnemonic() == ZYDIS_MNEMONIC_TZCNT ? all_flags : all_flags & ~zero_flag);
  }

  // With a register for the bit's number and a memory operand, these reach outside the operand.
  void bit(std::optional<Op> change) {
    require(size_ >= 4 && (!is_memory(first_) || second_.type != ZYDIS_OPERAND_TYPE_REGISTER) &&
            !reads_any_(zero_flag));
    const Ref value = read(first_);
    Ref chosen = make(Op::shift_left, size_, number(1), read(second_));
    set(flags, make(Op::flags_of_subtract, size_, 0, make(Op::bit_and, size_, value, chosen)));
    if (change == Op::bit_and) chosen = make(Op::bit_xor, size_, chosen, number(~uint64_t{0}));
    if (change) write(first_, make(*change, size_, value, chosen));
  }

  void multiply(bool is_signed) {
    const unsigned count = decoded_.instruction.operand_count_visible;
    require(size_ >= 4 || count > 1);
    const Ref a = widened(count > 1 ? read(decoded_.operands[count - 2]) : get(rax), is_signed);
    const Ref b = widened(read(decoded_.operands[count - 1]), is_signed);
    const Ref product = make(Op::multiply, 8, a, b);
    const Ref high = size_ == 8 ? make(is_signed ? Op::multiply_high_signed : Op::multiply_high, 8, a, b)
                                : make(Op::shift_right, 8, product, number(32));
    // The product is too large if its upper half says something. Twice the top bit sets both carry and overflow.
    const Ref fits = make(Op::flags_of_subtract, wide_, high, is_signed ? sign_of(product) : 0);
    const Ref top =
        make(Op::shift_left, 8, emit({.op = Op::holds, .condition = Condition::not_equal, .a = fits}), number(63));
    require(!reads_any_(size_ < 4 ? all_flags : all_flags & ~(carry_flag | overflow_flag)));
    set(flags, make(Op::flags_of_add, 8, top, top));
    if (count > 1) return write(first_, size_ == 8 ? product : make(Op::multiply, 4, a, b));
    set(rax, low_bytes(product, size_));
    set(rdx, high);
  }

  Ref widened(Ref value, bool is_signed) {
    return is_signed && size_ == 4 ? make(Op::extend_signed, 4, value) : low_bytes(value, size_);
  }

  // A dividend of double width, and anything that could trap, is left to the processor.
  void divide(bool is_signed) {
    require(size_ >= 4);
    const Ref a = widened(get(rax), is_signed);
    const Ref b = widened(read(first_), is_signed);
    guard(Condition::equal, size_, get(rdx), is_signed ? sign_of(get(rax)) : 0);
    if (is_signed) {
      guard(Condition::above, 8, make(Op::add, 8, b, number(1)), number(1));
    } else {
      guard(Condition::not_equal, 8, b, 0);
    }
    set(rax, low_bytes(make(is_signed ? Op::divide_signed : Op::divide, 8, a, b), size_));
    set(rdx, low_bytes(make(is_signed ? Op::remainder_signed : Op::remainder, 8, a, b), size_));
    set(flags, 0);
  }

  bool arithmetic() {
    switch (mnemonic()) {
      case ZYDIS_MNEMONIC_ADD: add_or_subtract(Op::add, read(first_), read(second_)); break;
      case ZYDIS_MNEMONIC_SUB: add_or_subtract(Op::subtract, read(first_), read(second_)); break;
      case ZYDIS_MNEMONIC_CMP: add_or_subtract(Op::subtract, read(first_), read(second_), false); break;
      case ZYDIS_MNEMONIC_NEG: add_or_subtract(Op::subtract, 0, read(first_)); break;
      case ZYDIS_MNEMONIC_INC: step(Op::add); break;
      case ZYDIS_MNEMONIC_DEC: step(Op::subtract); break;
      case ZYDIS_MNEMONIC_ADC: with_carry(Op::add); break;
      case ZYDIS_MNEMONIC_SBB: with_carry(Op::subtract); break;
      case ZYDIS_MNEMONIC_AND: logic(Op::bit_and); break;
      case ZYDIS_MNEMONIC_TEST: logic(Op::bit_and, false); break;
      case ZYDIS_MNEMONIC_OR: logic(Op::bit_or); break;
      case ZYDIS_MNEMONIC_XOR: logic(Op::bit_xor); break;
      case ZYDIS_MNEMONIC_NOT: write(first_, make(Op::bit_xor, wide_, read(first_), number(~uint64_t{0}))); break;
      case ZYDIS_MNEMONIC_SHL: shift(Op::shift_left); break;
      case ZYDIS_MNEMONIC_SHR: shift(Op::shift_right); break;
      case ZYDIS_MNEMONIC_SAR: shift(Op::shift_right_signed); break;
      case ZYDIS_MNEMONIC_ROL: rotate(read(second_)); break;
      case ZYDIS_MNEMONIC_ROR: rotate(make(Op::subtract, 4, 0, read(second_))); break;
      case ZYDIS_MNEMONIC_BSR: find_bit(false); break;
      case ZYDIS_MNEMONIC_BSF:
      case ZYDIS_MNEMONIC_TZCNT: find_bit(true); break;
      case ZYDIS_MNEMONIC_BT: bit(std::nullopt); break;
      case ZYDIS_MNEMONIC_BTS: bit(Op::bit_or); break;
      case ZYDIS_MNEMONIC_BTR: bit(Op::bit_and); break;
      case ZYDIS_MNEMONIC_BTC: bit(Op::bit_xor); break;
      case ZYDIS_MNEMONIC_IMUL: multiply(true); break;
      case ZYDIS_MNEMONIC_MUL: multiply(false); break;
      case ZYDIS_MNEMONIC_IDIV: divide(true); break;
      case ZYDIS_MNEMONIC_DIV: divide(false); break;
      default: return false;
    }
    return true;
  }

  void scalar(Op op, int64_t immediate = 0) {
    write(first_, emit({.op = op, .a = read(first_), .b = read(second_), .immediate = immediate}));
  }

  bool scalar_float() {
    switch (mnemonic()) {
      case ZYDIS_MNEMONIC_ADDSD: scalar(Op::float_add); break;
      case ZYDIS_MNEMONIC_SUBSD: scalar(Op::float_subtract); break;
      case ZYDIS_MNEMONIC_MULSD: scalar(Op::float_multiply); break;
      case ZYDIS_MNEMONIC_DIVSD: scalar(Op::float_divide); break;
      case ZYDIS_MNEMONIC_MINSD: scalar(Op::float_minimum); break;
      case ZYDIS_MNEMONIC_MAXSD: scalar(Op::float_maximum); break;
      case ZYDIS_MNEMONIC_CMPSD: scalar(Op::float_mask, decoded_.operands[2].imm.value.s & 7); break;
      case ZYDIS_MNEMONIC_SQRTSD: write(first_, make(Op::float_root, 8, read(second_))); break;
      case ZYDIS_MNEMONIC_CVTSI2SD: write(first_, make(Op::integer_to_float, size_of(second_), read(second_))); break;
      case ZYDIS_MNEMONIC_CVTTSD2SI: write(first_, make(Op::float_to_integer, size_of(first_), read(second_))); break;
      case ZYDIS_MNEMONIC_COMISD:
      case ZYDIS_MNEMONIC_UCOMISD: set(flags, make(Op::flags_of_floats, 8, read(first_), read(second_))); break;
      default: return false;
    }
    return true;
  }

  void each_half(Op op, bool invert_first = false, int64_t immediate = 0) {
    Halves a = read_halves(first_);
    const Halves b = read_halves(second_);
    if (invert_first) {
      for (Ref& half : a) half = make(Op::bit_xor, 8, half, number(~uint64_t{0}));
    }
    const Ref low = emit({.op = op, .a = a[0], .b = b[0], .immediate = immediate});
    write_halves(first_, low, emit({.op = op, .a = a[1], .b = b[1], .immediate = immediate}));
  }

  void pick_halves(uint64_t of_first, uint64_t of_second) {
    write_halves(first_, read_halves(first_)[of_first & 1], read_halves(second_)[of_second & 1]);
  }

  Ref quarter(const Halves& from, uint64_t index) {
    return make(Op::shift_right, 8, from[index / 2 % 2], number(index % 2 * 32));
  }
  Ref joined(Ref low, Ref high) {
    return make(Op::bit_or, 8, low_bytes(low, 4), make(Op::shift_left, 8, high, number(32)));
  }

  void move_scalar(uint8_t size, bool clears_high) {
    require(is_xmm(first_) || is_xmm(second_));
    const Ref value = low_bytes(read(second_), size);
    if (!is_xmm(first_)) return write(first_, value);
    if (clears_high) return write_halves(first_, value, 0);
    const Register to = index_of(first_.reg.value);
    set(to, make(Op::bit_or, 8, make(Op::bit_and, 8, get(to), number(~mask_of(size))), value));
  }

  void packed() {
    const uint64_t choice = decoded_.operands[2].imm.value.u;
    switch (mnemonic()) {
      case ZYDIS_MNEMONIC_MOVD: return move_scalar(4, true);
      case ZYDIS_MNEMONIC_MOVQ: return move_scalar(8, true);
      case ZYDIS_MNEMONIC_MOVSD: return move_scalar(8, is_memory(second_));
      case ZYDIS_MNEMONIC_MOVSS: return move_scalar(4, is_memory(second_));
      case ZYDIS_MNEMONIC_MOVMSKPD: {
        const Halves from = read_halves(second_);
        const Ref second = make(Op::shift_left, 8, make(Op::shift_right, 8, from[1], number(63)), number(1));
        return set(index_of(first_.reg.value),
                   make(Op::bit_or, 8, make(Op::shift_right, 8, from[0], number(63)), second));
      }
      case ZYDIS_MNEMONIC_MOVLPS:
      case ZYDIS_MNEMONIC_MOVLPD: return move_scalar(8, false);
      case ZYDIS_MNEMONIC_MOVHPS:
      case ZYDIS_MNEMONIC_MOVHPD:
        return is_memory(first_) ? write(first_, get(high_half(second_))) : set(high_half(first_), read(second_));
      case ZYDIS_MNEMONIC_MOVHLPS: return write(first_, get(high_half(second_)));
      case ZYDIS_MNEMONIC_MOVAPS:
      case ZYDIS_MNEMONIC_MOVAPD:
      case ZYDIS_MNEMONIC_MOVUPS:
      case ZYDIS_MNEMONIC_MOVUPD:
      case ZYDIS_MNEMONIC_MOVDQA:
      case ZYDIS_MNEMONIC_MOVDQU: {
        const Halves value = read_halves(second_);
        return write_halves(first_, value[0], value[1]);
      }
      case ZYDIS_MNEMONIC_MOVLHPS:
      case ZYDIS_MNEMONIC_UNPCKLPD:
      case ZYDIS_MNEMONIC_PUNPCKLQDQ: return pick_halves(0, 0);
      case ZYDIS_MNEMONIC_UNPCKHPD:
      case ZYDIS_MNEMONIC_PUNPCKHQDQ: return pick_halves(1, 1);
      case ZYDIS_MNEMONIC_SHUFPD: return pick_halves(choice, choice >> 1);
      case ZYDIS_MNEMONIC_PSHUFD: {
        const Halves from = read_halves(second_);
        return write_halves(first_, joined(quarter(from, choice), quarter(from, choice >> 2)),
                            joined(quarter(from, choice >> 4), quarter(from, choice >> 6)));
      }
      case ZYDIS_MNEMONIC_PUNPCKLDQ: {
        const Halves a = read_halves(first_);
        const Halves b = read_halves(second_);
        return write_halves(first_, joined(a[0], b[0]), joined(quarter(a, 1), quarter(b, 1)));
      }
      case ZYDIS_MNEMONIC_PAND:
      case ZYDIS_MNEMONIC_ANDPS:
      case ZYDIS_MNEMONIC_ANDPD: return each_half(Op::bit_and);
      case ZYDIS_MNEMONIC_PANDN:
      case ZYDIS_MNEMONIC_ANDNPS:
      case ZYDIS_MNEMONIC_ANDNPD: return each_half(Op::bit_and, true);
      case ZYDIS_MNEMONIC_POR:
      case ZYDIS_MNEMONIC_ORPS:
      case ZYDIS_MNEMONIC_ORPD: return each_half(Op::bit_or);
      case ZYDIS_MNEMONIC_PXOR:
      case ZYDIS_MNEMONIC_XORPS:
      case ZYDIS_MNEMONIC_XORPD: return each_half(Op::bit_xor);
      case ZYDIS_MNEMONIC_PADDQ: return each_half(Op::add);
      case ZYDIS_MNEMONIC_PSUBQ: return each_half(Op::subtract);
      case ZYDIS_MNEMONIC_ADDPD: return each_half(Op::float_add);
      case ZYDIS_MNEMONIC_SUBPD: return each_half(Op::float_subtract);
      case ZYDIS_MNEMONIC_MULPD: return each_half(Op::float_multiply);
      case ZYDIS_MNEMONIC_DIVPD: return each_half(Op::float_divide);
      case ZYDIS_MNEMONIC_CMPPD: return each_half(Op::float_mask, false, static_cast<int64_t>(choice & 7));
      default: throw Unsupported{};
    }
  }

  const Decoded& decoded_;
  Instruction& out_;
  const std::function<bool(uint64_t)>& reads_any_;
  const DecodedOperand& first_;
  const DecodedOperand& second_;
  const uint8_t size_;
  const uint8_t wide_;  // Bytes and words are worked on as four bytes.
  Ref address_ = 0;
};

}  // namespace

void lift(Instruction& instruction, std::span<const uint8_t> code, const std::function<bool(uint64_t)>& reads_any) {
  instruction.state = Instruction::State::unsupported;
  Decoded decoded;
  if (!decoded.read(code)) return;
  try {
    Lifter(decoded, instruction, reads_any).lift();
    instruction.state = Instruction::State::lifted;
  } catch (const Unsupported&) {
    instruction.nodes.clear();
  }
}

}  // namespace binsmith::jit
