#include "jit/backend/lower.h"

#include <algorithm>

#include "jit/backend/allocator.h"

namespace binsmith::jit {
namespace {

ZydisMnemonic mnemonic_of(Op op) {
  switch (op) {
    case Op::add: return ZYDIS_MNEMONIC_ADD;
    case Op::subtract: return ZYDIS_MNEMONIC_SUB;
    case Op::bit_and: return ZYDIS_MNEMONIC_AND;
    case Op::bit_or: return ZYDIS_MNEMONIC_OR;
    case Op::bit_xor: return ZYDIS_MNEMONIC_XOR;
    case Op::shift_left: return ZYDIS_MNEMONIC_SHL;
    case Op::shift_right: return ZYDIS_MNEMONIC_SHR;
    case Op::shift_right_signed: return ZYDIS_MNEMONIC_SAR;
    case Op::rotate_left: return ZYDIS_MNEMONIC_ROL;
    case Op::multiply:
    case Op::multiply_high_signed: return ZYDIS_MNEMONIC_IMUL;
    case Op::multiply_high: return ZYDIS_MNEMONIC_MUL;
    case Op::divide:
    case Op::remainder: return ZYDIS_MNEMONIC_DIV;
    case Op::divide_signed:
    case Op::remainder_signed: return ZYDIS_MNEMONIC_IDIV;
    case Op::float_add: return ZYDIS_MNEMONIC_ADDSD;
    case Op::float_subtract: return ZYDIS_MNEMONIC_SUBSD;
    case Op::float_multiply: return ZYDIS_MNEMONIC_MULSD;
    case Op::float_divide: return ZYDIS_MNEMONIC_DIVSD;
    case Op::float_minimum: return ZYDIS_MNEMONIC_MINSD;
    case Op::float_maximum: return ZYDIS_MNEMONIC_MAXSD;
    default: return ZYDIS_MNEMONIC_INVALID;
  }
}

class Lowering {
 public:
  Lowering(const Body& body, const Linkage& linkage)
      : body_(body), nodes_(body.nodes), linkage_(linkage), code_(linkage.address), places_(body, code_) {}

  Lowered run() {
    uint64_t when_due = 0;
    if (linkage_.is_root) {
      code_.emit(ZYDIS_MNEMONIC_SUB, {code_.at(linkage_.passages_left, 8), immediate(linkage_.passages)});
      when_due = code_.jump_if(Condition::sign);
      code_.emit(ZYDIS_MNEMONIC_LEA, {reg(rsp), memory(rsp, -frame_size)});
    }
    if (linkage_.when_hot != 0) {
      code_.emit(ZYDIS_MNEMONIC_SUB, {memory(rax, 8), immediate(1)});
      const uint64_t not_yet = code_.jump_if(Condition::greater);
      code_.jump(linkage_.when_hot);
      code_.bind(not_yet);
    }
    places_.receive_inputs(0);
    count(linkage_.balance, linkage_.saving);
    if (!linkage_.is_root && linkage_.passages != 0) count(linkage_.passages_left, -linkage_.passages);
    count(linkage_.entries);
    for (Ref ref = 0; ref < nodes_.size(); ++ref) {
      out_.addresses.push_back(code_.here());
      if (nodes_[ref].deferred || nodes_[ref].op == Op::constant) continue;
      places_.advance(ref);
      lower(ref, nodes_[ref]);
    }
    out_.addresses.push_back(code_.here());
    out_.instructions = instructions();

    for (size_t index = 0; index < out_.exits.size(); ++index) {
      const LoweredExit& exit = out_.exits[index];
      if (nodes_[exit.node].op == Op::check) continue;
      for (const uint64_t jump : exit.jumps) code_.bind(jump);
      go_to_handler(index);
    }
    if (linkage_.is_root) {
      code_.bind(when_due);
      code_.load_constant(rax, static_cast<int64_t>(linkage_.tree));
      code_.jump(linkage_.when_due);
    }
    out_.address = linkage_.address;
    out_.code = code_.finish();
    return std::move(out_);
  }

 private:
  uint32_t instructions() const { return static_cast<uint32_t>(code_.instruction_count()); }
  bool is_constant(Ref ref) const { return nodes_[ref].op == Op::constant; }
  int64_t constant(Ref ref, uint8_t size) const {
    return sign_extended(static_cast<uint64_t>(nodes_[ref].immediate), size);
  }
  bool is_immediate(Ref ref, uint8_t size) const { return is_constant(ref) && fits_32_bits(constant(ref, size)); }
  Operand source(Ref ref, uint8_t size) {
    return is_immediate(ref, size) ? immediate(constant(ref, size)) : places_.integer(ref, size);
  }

  void lower(Ref ref, const Node& node) {
    switch (node.op) {
      case Op::add: return add(ref, node);
      case Op::bit_and: return mask(ref, node);
      case Op::multiply: return multiply(ref, node);
      case Op::subtract:
      case Op::bit_or:
      case Op::bit_xor: return binary(ref, node);
      case Op::shift_left:
      case Op::shift_right:
      case Op::shift_right_signed:
      case Op::rotate_left: return shift(ref, node);
      case Op::extend_signed: return extend(ref, node.a, node.size, true);
      case Op::multiply_high:
      case Op::multiply_high_signed:
      case Op::divide:
      case Op::divide_signed:
      case Op::remainder:
      case Op::remainder_signed: return double_width(ref, node);
      case Op::highest_bit: {
        const Operand bits = places_.integer(node.a, 8);
        return code_.emit(ZYDIS_MNEMONIC_BSR, {reg(places_.define(ref, false, node.a)), bits});
      }
      case Op::holds:
      case Op::select: return choose(ref, node);
      case Op::integer_to_float:
      case Op::float_to_integer: return convert(ref, node);
      case Op::load: return load(ref, node);
      case Op::store: return store(node);
      case Op::guard: compare(node.a); return exit_if(!node.condition, ref);
      case Op::apart: return apart(ref, node);
      case Op::check: return check(ref);
      case Op::phi: return void(two_address(ref, node.a, 0, places_.prefers_xmm(ref)));
      case Op::loop: return start_loop();
      case Op::repeat: return repeat();
      case Op::call:
      case Op::link:
      case Op::leave: return transfer(ref, node);
      case Op::input:
      case Op::stack: return;
      default: return float_arithmetic(ref, node);
    }
  }

  // The result's register, holding a copy of `a`.
  Register two_address(Ref ref, Ref a, Ref b, bool xmm = false) {
    const Operand from = places_.anywhere(a);
    const Register to = places_.define(ref, xmm, a, b);
    code_.copy(reg(to), from);
    return to;
  }

  void binary(Ref ref, Node node) {
    const bool commutes = node.op != Op::subtract;
    if (commutes && !places_.dies_here(node.a) && places_.dies_here(node.b) && places_.is_in_register(node.b)) {
      std::swap(node.a, node.b);
    }
    const Operand b = source(node.b, node.size);
    code_.emit(mnemonic_of(node.op), {reg(two_address(ref, node.a, node.b), node.size), b});
  }

  void add(Ref ref, const Node& node) {
    const bool has_register = places_.is_in_register(node.b);
    if (!is_immediate(node.b, node.size) && !has_register) return binary(ref, node);
    Operand sum = memory(places_.in_general(node.a), has_register ? 0 : constant(node.b, node.size));
    if (has_register) sum.index = places_.in_general(node.b);
    const Ref reuse = has_register && !places_.dies_here(node.a) ? node.b : node.a;
    code_.emit(ZYDIS_MNEMONIC_LEA, {reg(places_.define(ref, false, reuse), node.size), sum});
  }

  void mask(Ref ref, Node node) {
    if (!is_constant(node.b)) return binary(ref, node);
    const auto bits = static_cast<uint64_t>(nodes_[node.b].immediate);
    for (const uint8_t size : std::array<uint8_t, 3>{1, 2, 4}) {
      if (bits == mask_of(size)) return extend(ref, node.a, size, false);
    }
    if (bits <= mask_of(4)) node.size = 4;
    binary(ref, node);
  }

  void widen(Register to, const Operand& from, bool is_signed) {
    if (is_signed) return code_.emit(from.size == 4 ? ZYDIS_MNEMONIC_MOVSXD : ZYDIS_MNEMONIC_MOVSX, {reg(to), from});
    code_.emit(from.size == 4 ? ZYDIS_MNEMONIC_MOV : ZYDIS_MNEMONIC_MOVZX, {reg(to, 4), from});
  }

  void extend(Ref ref, Ref value, uint8_t size, bool is_signed) {
    const Operand from = places_.integer(value, size);
    widen(places_.define(ref, false, value), from, is_signed);
  }

  void multiply(Ref ref, const Node& node) {
    if (!is_immediate(node.b, node.size)) return binary(ref, node);
    const Operand a = places_.integer(node.a, node.size);
    code_.emit(ZYDIS_MNEMONIC_IMUL, {reg(places_.define(ref, false, node.a), node.size), a, source(node.b, node.size)});
  }

  void shift(Ref ref, const Node& node) {
    Operand count = immediate(nodes_[node.b].immediate);
    if (!is_constant(node.b)) {
      places_.clobber(rcx);
      code_.copy(reg(rcx), places_.anywhere(node.b));
      count = reg(rcx, 1);
    }
    code_.emit(mnemonic_of(node.op), {reg(two_address(ref, node.a, 0), node.size), count});
  }

  void double_width(Ref ref, const Node& node) {
    places_.clobber(rdx);
    const Operand b = places_.integer(node.b, 8);
    code_.copy(reg(rax), places_.anywhere(node.a));
    const ZydisMnemonic mnemonic = mnemonic_of(node.op);
    if (mnemonic == ZYDIS_MNEMONIC_IDIV) code_.emit(ZYDIS_MNEMONIC_CQO, {});
    if (mnemonic == ZYDIS_MNEMONIC_DIV) code_.emit(ZYDIS_MNEMONIC_XOR, {reg(rdx, 4), reg(rdx, 4)});
    code_.emit(mnemonic, {b});
    const bool is_quotient = node.op == Op::divide || node.op == Op::divide_signed;
    code_.copy(reg(places_.define(ref, false, node.a)), reg(is_quotient ? rax : rdx));
  }

  // Nothing that the allocator writes changes the flags, so it may still be called after this.
  void compare(Ref flags_value) {
    const Node& node = nodes_[flags_value];
    const Node& first = nodes_[node.a];
    if (node.op == Op::flags_of_floats) {
      const Operand b = places_.floating(node.b);
      return code_.emit(ZYDIS_MNEMONIC_UCOMISD, {reg(places_.in_xmm(node.a)), b});
    }
    if (first.deferred && first.op == Op::bit_and) {
      if (const Node& masked = nodes_[first.a]; masked.deferred && masked.op == Op::load)
        return code_.emit(ZYDIS_MNEMONIC_TEST, {address(masked), source(first.b, masked.size)});
      const uint8_t size = node.size == 8 && nodes_[first.b].immediate >> 31 == 0 ? 4 : node.size;
      const Operand tested = reg(places_.in_general(first.a), size);
      const Operand bits = source(first.b, size);
      return bits.kind == Operand::Kind::immediate ? code_.emit(ZYDIS_MNEMONIC_TEST, {tested, bits})
                                                   : code_.emit(ZYDIS_MNEMONIC_TEST, {bits, tested});
    }
    if (first.deferred && first.op == Op::load) {
      const Operand b =
          is_immediate(node.b, node.size) ? source(node.b, node.size) : reg(places_.in_general(node.b), node.size);
      return code_.emit(ZYDIS_MNEMONIC_CMP, {address(first), b});
    }
    const Operand b = source(node.b, node.size);
    const Operand a = reg(places_.in_general(node.a), node.size);
    if (node.op == Op::flags_of_subtract) {
      return node.b == 0 ? code_.emit(ZYDIS_MNEMONIC_TEST, {a, a}) : code_.emit(ZYDIS_MNEMONIC_CMP, {a, b});
    }
    code_.copy(reg(rax), reg(a.base));
    code_.emit(ZYDIS_MNEMONIC_ADD, {reg(rax, node.size), b});
  }

  void choose(Ref ref, const Node& node) {
    compare(node.a);
    if (node.op == Op::holds) {
      code_.emit(set_if(node.condition), {reg(rax, 1)});
      return widen(places_.define(ref, false), reg(rax, 1), false);
    }
    const Operand chosen = places_.integer(node.b, 8);
    code_.emit(move_if(node.condition), {reg(two_address(ref, node.c, node.b)), chosen});
  }

  void float_arithmetic(Ref ref, const Node& node) {
    if (node.op == Op::float_root) {
      const Operand value = reg(two_address(ref, node.a, 0, true));
      return code_.emit(ZYDIS_MNEMONIC_SQRTSD, {value, value});
    }
    if (node.op == Op::float_mask) {
      const Operand b = reg(places_.in_xmm(node.b));
      return code_.emit(ZYDIS_MNEMONIC_CMPSD,
                        {reg(two_address(ref, node.a, node.b, true)), b, immediate(node.immediate)});
    }
    const Operand b = places_.floating(node.b);
    code_.emit(mnemonic_of(node.op), {reg(two_address(ref, node.a, node.b, true)), b});
  }

  void convert(Ref ref, const Node& node) {
    if (node.op == Op::float_to_integer) {
      const Operand from = places_.floating(node.a);
      return code_.emit(ZYDIS_MNEMONIC_CVTTSD2SI, {reg(places_.define(ref, false), node.size), from});
    }
    const Operand from = places_.integer(node.a, node.size);
    const Operand to = reg(places_.define(ref, true));
    // Otherwise it waits for the register's last value.
    code_.emit(ZYDIS_MNEMONIC_XORPS, {to, to});
    code_.emit(ZYDIS_MNEMONIC_CVTSI2SD, {to, from});
  }

  // May use rax, so it comes after anything else that needs a register.
  Operand address(const Node& access) {
    if (is_constant(access.a))
      return code_.at(static_cast<uint64_t>(nodes_[access.a].immediate + access.immediate), access.size);
    if (access.a == stack_ref) return memory(rsp, frame_size + access.immediate, access.size);
    return memory(places_.in_general(access.a), access.immediate, access.size);
  }

  void load(Ref ref, const Node& node) {
    const Operand from = address(node);
    const Register to = places_.define(ref, places_.prefers_xmm(ref), node.a);
    node.size == 8 ? code_.copy(reg(to), from) : widen(to, from, false);
  }

  void store(const Node& node) {
    if (const Node& sum = nodes_[node.b]; sum.deferred && nodes_[sum.a].deferred && nodes_[sum.a].op == Op::load) {
      return code_.emit(ZYDIS_MNEMONIC_ADD, {address(node), source(sum.b, node.size)});
    }
    Operand value = is_immediate(node.b, node.size) ? source(node.b, node.size) : places_.anywhere(node.b);
    const bool is_usable =
        value.kind == Operand::Kind::reg ? node.size == 8 || !is_xmm(value.base) : is_immediate(node.b, node.size);
    if (!is_usable) value = reg(places_.in_general(node.b));
    value.size = node.size;
    const Operand to = address(node);
    node.size == 8 ? code_.copy(to, value) : code_.emit(ZYDIS_MNEMONIC_MOV, {to, value});
  }

  void apart(Ref ref, const Node& node) {
    const auto bias = [&](Ref value) {
      return value == stack_ref ? frame_size : is_constant(value) ? nodes_[value].immediate : 0;
    };
    const auto holder = [&](Ref value) {
      return value == stack_ref ? rsp : is_constant(value) ? nowhere : places_.in_general(value);
    };
    const int64_t offset = node.immediate + bias(node.a) - bias(node.b);
    const Place pointer = holder(node.a);
    const Place anchor = holder(node.b);
    if (pointer != nowhere && fits_32_bits(offset)) {
      code_.emit(ZYDIS_MNEMONIC_LEA, {reg(rax), memory(pointer, offset)});
    } else {
      code_.load_constant(rax, offset);
      if (pointer != nowhere) code_.emit(ZYDIS_MNEMONIC_ADD, {reg(rax), reg(pointer)});
    }
    if (anchor != nowhere) code_.emit(ZYDIS_MNEMONIC_SUB, {reg(rax), reg(anchor)});
    code_.emit(ZYDIS_MNEMONIC_CMP, {reg(rax), immediate(node.c)});
    exit_if(Condition::below, ref);
  }

  LoweredExit& add_exit(Ref ref) {
    return out_.exits.emplace_back(LoweredExit{ref, places_.places_for(body_.snapshots[nodes_[ref].snapshot]), {}});
  }

  void exit_if(Condition condition, Ref ref) {
    LoweredExit& exit = add_exit(ref);
    exit.jumps.push_back(code_.jump_if(condition));
    if (linkage_.guards_until_failure == 0) return;
    code_.emit(ZYDIS_MNEMONIC_SUB, {code_.at(linkage_.guards_until_failure, 8), immediate(1)});
    exit.jumps.push_back(code_.jump_if(Condition::less_or_equal));
  }

  void check(Ref ref) {
    add_exit(ref);
    go_to_handler(out_.exits.size() - 1);
    out_.exits.back().jumps.push_back(code_.here());
  }

  void go_to_handler(size_t exit) {
    code_.load_constant(rax, static_cast<int64_t>(linkage_.first_exit + linkage_.exit_size * exit));
    code_.jump_through_rax();
  }

  void count(uint64_t counter, int64_t amount = 1) {
    if (counter != 0) code_.emit(ZYDIS_MNEMONIC_ADD, {code_.at(counter, 8), immediate(amount)});
  }

  void start_loop() {
    places_.enter_loop();
    code_.align(16);
    loop_ = code_.here();
    count(linkage_.iterations);
    if (linkage_.counts_iterations) count(linkage_.passages_left, -linkage_.passages);
    out_.loop_instructions = instructions();
  }

  void repeat() {
    places_.repeat_loop();
    code_.jump(loop_);
    out_.loop_instructions = instructions() - out_.loop_instructions;
  }

  void transfer(Ref ref, const Node& node) {
    const Snapshot& snapshot = body_.snapshots[node.snapshot];
    if (const Holding& last = snapshot.registers.back(); last.name == flags) restore_flags(last.value);
    places_.hand_over(snapshot);
    if (node.op == Op::leave) return code_.jump(snapshot.rip);
    if (node.op == Op::link) {
      code_.load_constant(rax, static_cast<int64_t>(linkage_.link));
      return code_.jump_through_rax();
    }
    code_.jump(linkage_.pads[out_.call_returns.size()]);
    out_.call_returns.push_back(code_.here());
    code_.emit(ZYDIS_MNEMONIC_LEA, {reg(rsp), memory(rsp, -frame_size - stack_offset(snapshot))});
    places_.advance(ref + 1);
    places_.receive_inputs(ref + 1);
  }

  void restore_flags(Ref value) {
    if (!is_constant(value)) return compare(value);
    code_.emit(ZYDIS_MNEMONIC_PUSH, {immediate(nodes_[value].immediate)});
    code_.emit(ZYDIS_MNEMONIC_POPFQ, {});
  }

  int64_t stack_offset(const Snapshot& snapshot) const {
    const Ref value = std::ranges::find(snapshot.registers, rsp, &Holding::name)->value;
    return value == stack_ref ? 0 : nodes_[nodes_[value].b].immediate;
  }

  const Body& body_;
  const Vector<Node>& nodes_;
  const Linkage& linkage_;
  Assembler code_;
  Allocator places_;
  Lowered out_;
  uint64_t loop_ = 0;
};

}  // namespace

Lowered lower(const Body& body, const Linkage& linkage) { return Lowering(body, linkage).run(); }

}  // namespace binsmith::jit
