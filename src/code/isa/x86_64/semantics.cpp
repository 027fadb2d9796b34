#include "isa/semantics.h"

#include "isa/x86_64/parts.h"

namespace binsmith::isa {
namespace {

using enum Operation;

constexpr Register rsp = 4;
constexpr Register rbp = 5;
const Place flags = Place::of_register(flags_register);
const Place scratch = Place::of_register(scratch_register);
const Place zero = Place::of_number(0);

Register number_of(ZydisRegister part) {
  const ZydisRegister whole = x86::whole(part);
  return whole >= ZYDIS_REGISTER_RAX && whole <= ZYDIS_REGISTER_R15 ? static_cast<Register>(whole - ZYDIS_REGISTER_RAX)
                                                                    : no_register;
}

Place place_of(const ZydisDecodedOperand& operand, const Instruction& instruction) {
  if (operand.type == ZYDIS_OPERAND_TYPE_IMMEDIATE) return Place::of_number(operand.imm.value.s);
  if (x86::is_register(operand) && number_of(operand.reg.value) != no_register)
    return Place::of_register(number_of(operand.reg.value));
  if (operand.type != ZYDIS_OPERAND_TYPE_MEMORY || operand.mem.segment == ZYDIS_REGISTER_FS) return {};
  const Address origin = operand.mem.base == ZYDIS_REGISTER_RIP ? instruction.end() : 0;
  return {operand.mem.type == ZYDIS_MEMOP_TYPE_AGEN ? Place::Kind::value : Place::Kind::memory,
          number_of(operand.mem.base), number_of(operand.mem.index), operand.mem.scale,
          static_cast<int64_t>(origin + static_cast<Address>(operand.mem.disp.value))};
}

// From the low four bits of a jcc, setcc or cmovcc.
Condition condition_of(const ZydisDecodedInstruction& decoded) {
  using enum Condition;
  static constexpr std::array conditions = {other, below, equal, not_above, less, other, less, at_most};
  const Condition condition = conditions[decoded.opcode >> 1 & 7];
  return (decoded.opcode & 1) != 0 ? opposite(condition) : condition;
}

std::optional<Operation> arithmetic_of(ZydisMnemonic mnemonic) {
  switch (mnemonic) {
    case ZYDIS_MNEMONIC_ADD: return add;
    case ZYDIS_MNEMONIC_SUB: return subtract;
    case ZYDIS_MNEMONIC_AND: return bit_and;
    case ZYDIS_MNEMONIC_OR: return bit_or;
    case ZYDIS_MNEMONIC_XOR: return bit_xor;
    case ZYDIS_MNEMONIC_SHL: return shift_left;
    case ZYDIS_MNEMONIC_SHR:
    case ZYDIS_MNEMONIC_SAR: return shift_right;
    default: return std::nullopt;
  }
}

class Translation {
 public:
  Translation(const Instruction& instruction, std::vector<Effect>& out) : instruction_(instruction), out_(out) {}

  void run() {
    if (!decoded_.read(instruction_.bytes())) return;
    const ZydisDecodedInstruction& decoded = decoded_.instruction;
    size_ = static_cast<uint8_t>(decoded_.operands[0].size / 8);
    if (instruction_.flow == Flow::indirect_call || instruction_.flow == Flow::indirect_jump)
      return emit(go, {}, operand(0));
    if (instruction_.flow == Flow::branch) {
      const bool is_plain = (decoded.opcode & 0xf0) == 0x70 || (decoded.opcode & 0xf0) == 0x80;
      return out_.push_back({branch, {}, is_plain ? flags : Place(), {}, 8, condition_of(decoded)});
    }
    if (instruction_.flow != Flow::next) return;
    if (decoded.meta.category == ZYDIS_CATEGORY_SETCC)
      return out_.push_back({choose, operand(0), Place::of_number(1), zero, 1, condition_of(decoded)});
    if (decoded.meta.category == ZYDIS_CATEGORY_CMOV)
      return out_.push_back({choose, operand(0), operand(1), operand(0), size_, condition_of(decoded)});
    if (const auto operation = arithmetic_of(decoded.mnemonic)) return arithmetic(*operation, operand(1));
    by_mnemonic();
  }

 private:
  Place operand(size_t index) const {
    return index < decoded_.instruction.operand_count ? place_of(decoded_.operands[index], instruction_) : Place();
  }

  void emit(Operation operation, Place to, Place first, Place second = {}) {
    out_.push_back({operation, to, first, second, size_});
  }

  void arithmetic(Operation operation, Place with) {
    if (operation == subtract) emit(compare, flags, operand(0), with);
    emit(operation, scratch, operand(0), with);
    emit(move, operand(0), scratch);
    if (operation != subtract) emit(compare, flags, scratch, zero);
  }

  void pop(Place to) {
    size_ = 8;
    emit(move, to, Place::in_memory(rsp, 0));
    emit(move, Place::of_register(rsp), Place::of_register(rsp, 8));
  }

  void by_mnemonic() {
    switch (decoded_.instruction.mnemonic) {
      case ZYDIS_MNEMONIC_MOVZX:
      case ZYDIS_MNEMONIC_MOVSX:
      case ZYDIS_MNEMONIC_MOVSXD: size_ = static_cast<uint8_t>(decoded_.operands[1].size / 8); [[fallthrough]];
      case ZYDIS_MNEMONIC_MOV:
      case ZYDIS_MNEMONIC_LEA: return emit(move, operand(0), operand(1));
      case ZYDIS_MNEMONIC_NOP:
      case ZYDIS_MNEMONIC_CDQE:
      case ZYDIS_MNEMONIC_CWDE: return;
      case ZYDIS_MNEMONIC_INC: return arithmetic(add, Place::of_number(1));
      case ZYDIS_MNEMONIC_DEC: return arithmetic(subtract, Place::of_number(1));
      case ZYDIS_MNEMONIC_NOT: return emit(bit_xor, operand(0), operand(0), Place::of_number(-1));
      case ZYDIS_MNEMONIC_CMP: return emit(compare, flags, operand(0), operand(1));
      case ZYDIS_MNEMONIC_TEST:
        emit(bit_and, scratch, operand(0), operand(1));
        return emit(compare, flags, scratch, zero);
      case ZYDIS_MNEMONIC_BSWAP: return emit(swap_bytes, operand(0), operand(0));
      case ZYDIS_MNEMONIC_MOVBE: return emit(swap_bytes, operand(0), operand(1));
      case ZYDIS_MNEMONIC_ROL:
        return size_ == 2 && operand(1).number == 8 ? emit(swap_bytes, operand(0), operand(0)) : anything_else();
      case ZYDIS_MNEMONIC_IMUL:
        if (decoded_.instruction.operand_count_visible == 3) return emit(multiply, operand(0), operand(1), operand(2));
        return anything_else();
      case ZYDIS_MNEMONIC_PUSH:
        size_ = 8;
        emit(move, Place::in_memory(rsp, -8), operand(0));
        return emit(move, Place::of_register(rsp), Place::of_register(rsp, -8));
      case ZYDIS_MNEMONIC_POP: return pop(operand(0));
      case ZYDIS_MNEMONIC_LEAVE:
        emit(move, Place::of_register(rsp), Place::of_register(rbp));
        return pop(Place::of_register(rbp));
      default: return anything_else();
    }
  }

  // Whatever it writes depends on the first two things that it reads, or on the first and on memory.
  void anything_else() {
    std::array<Place, 2> sources{Place(), zero};
    size_t count = 0;
    for (size_t index = 0; index < decoded_.instruction.operand_count; ++index) {
      if ((decoded_.operands[index].actions & ZYDIS_OPERAND_ACTION_MASK_READ) == 0) continue;
      if (count < sources.size() || operand(index).kind == Place::Kind::memory)
        sources[std::min<size_t>(count++, 1)] = operand(index);
    }
    emit(mix, scratch, sources[0], sources[1]);
    for (size_t index = 0; index < decoded_.instruction.operand_count; ++index) {
      const ZydisDecodedOperand& written = decoded_.operands[index];
      if ((written.actions & ZYDIS_OPERAND_ACTION_MASK_WRITE) == 0) continue;
      const bool is_flags = x86::is_register(written) && written.reg.value == ZYDIS_REGISTER_RFLAGS;
      size_ = static_cast<uint8_t>(written.size / 8);
      emit(move, is_flags ? flags : operand(index), scratch);
    }
  }

  const Instruction& instruction_;
  std::vector<Effect>& out_;
  x86::Decoded decoded_{};
  uint8_t size_ = 8;
};

class X86_64Semantics final : public Semantics {
 public:
  Convention convention() const override {
    return {{7, 6, 2, 1, 8, 9}, 0, rsp, false, rbp, 0xf038, Place::in_memory(rsp, 0)};
  }

  void add_effects(const Instruction& instruction, std::vector<Effect>& out) const override {
    Translation(instruction, out).run();
  }
};

}  // namespace

const Semantics& x86_64_semantics() {
  static const X86_64Semantics semantics;
  return semantics;
}

}  // namespace binsmith::isa
