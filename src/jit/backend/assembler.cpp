#include "jit/backend/assembler.h"

#include <algorithm>
#include <cstring>

#include "jit/backend/common_forms.h"
#include "jit/ir/reason.h"

namespace binsmith::jit {
namespace {

constexpr int64_t largest_trace = 1 << 20;

ZydisRegister register_of(Register number, uint8_t size) {
  if (number >= xmm_low) return ZydisRegisterEncode(ZYDIS_REGCLASS_XMM, number % 16);
  switch (size) {
    // Zydis lists ah, ch, dh and bh after the first four.
    case 1: return ZydisRegisterEncode(ZYDIS_REGCLASS_GPR8, static_cast<ZyanU8>(number < 4 ? number : number + 4));
    case 2: return ZydisRegisterEncode(ZYDIS_REGCLASS_GPR16, number);
    case 4: return ZydisRegisterEncode(ZYDIS_REGCLASS_GPR32, number);
    default: return ZydisRegisterEncode(ZYDIS_REGCLASS_GPR64, number);
  }
}

ZydisEncoderOperand encoded(const Operand& operand) {
  ZydisEncoderOperand out = {};
  if (operand.kind == Operand::Kind::reg) {
    out.type = ZYDIS_OPERAND_TYPE_REGISTER;
    out.reg.value = register_of(operand.base, operand.size);
  } else if (operand.kind == Operand::Kind::immediate) {
    out.type = ZYDIS_OPERAND_TYPE_IMMEDIATE;
    out.imm.s = operand.value;
  } else {
    out.type = ZYDIS_OPERAND_TYPE_MEMORY;
    out.mem.size = operand.size;
    out.mem.base = operand.kind == Operand::Kind::memory ? register_of(operand.base, 8) : ZYDIS_REGISTER_RIP;
    out.mem.displacement = operand.kind == Operand::Kind::pooled ? 0 : operand.value;
    if (operand.index != nowhere) {
      out.mem.index = register_of(operand.index, 8);
      out.mem.scale = 1;
    }
  }
  return out;
}

}  // namespace

void Assembler::emit(ZydisMnemonic mnemonic, std::initializer_list<Operand> operands) {
  ++instruction_count_;
  if (operands.size() == 2 && append_common(mnemonic, operands.begin()[0], operands.begin()[1], code_)) return;
  ZydisEncoderRequest request = {};
  request.machine_mode = ZYDIS_MACHINE_MODE_LONG_64;
  request.allowed_encodings = ZYDIS_ENCODABLE_ENCODING_LEGACY;
  request.mnemonic = mnemonic;
  for (const Operand& operand : operands) request.operands[request.operand_count++] = encoded(operand);

  const auto find = [&](Operand::Kind kind) { return std::ranges::find(operands, kind, &Operand::kind); };
  std::array<uint8_t, ZYDIS_MAX_INSTRUCTION_LENGTH> bytes;
  ZyanUSize length = bytes.size();
  const ZyanStatus status = find(Operand::Kind::absolute) != operands.end()
                                ? ZydisEncoderEncodeInstructionAbsolute(&request, bytes.data(), &length, here())
                                : ZydisEncoderEncodeInstruction(&request, bytes.data(), &length);
  if (!ZYAN_SUCCESS(status)) throw GiveUp{Reason::unencodable};
  code_.insert(code_.end(), bytes.begin(), bytes.begin() + length);
  if (const Operand* constant = find(Operand::Kind::pooled); constant != operands.end()) {
    pool_uses_.push_back({here() - 4, constant->value});
  }
}

void Assembler::load_constant(Register to, int64_t value) {
  if (is_xmm(to)) return emit(ZYDIS_MNEMONIC_MOVQ, {reg(to), pooled(value)});
  if (value >> 32 == 0)
    return emit(ZYDIS_MNEMONIC_MOV, {reg(to, 4), immediate(sign_extended(static_cast<uint64_t>(value), 4))});
  if (fits_32_bits(value) || !reaches(static_cast<uint64_t>(value)))
    return emit(ZYDIS_MNEMONIC_MOV, {reg(to), immediate(value)});
  // lea, from the next instruction, is three bytes shorter.
  code_.insert(code_.end(),
               {static_cast<uint8_t>(0x48 | to / 8 * 4), 0x8d, static_cast<uint8_t>(to % 8 * 8 + 5), 0, 0, 0, 0});
  ++instruction_count_;
  patch(here() - 4, static_cast<uint64_t>(value));
}

bool Assembler::reaches(uint64_t target) const {
  const auto distance = static_cast<int64_t>(target - address_);
  return distance > INT32_MIN + largest_trace && distance < INT32_MAX - largest_trace;
}

Operand Assembler::at(uint64_t address, uint8_t size) {
  if (reaches(address)) return {.kind = Operand::Kind::absolute, .size = size, .value = static_cast<int64_t>(address)};
  load_constant(rax, static_cast<int64_t>(address));
  return memory(rax, 0, size);
}

void Assembler::copy(const Operand& to, const Operand& from) {
  const auto is_register = [](const Operand& operand) { return operand.kind == Operand::Kind::reg; };
  const auto is_vector = [&](const Operand& operand) { return is_register(operand) && operand.base >= xmm_low; };
  if (is_register(to) && is_register(from) && to.base == from.base) return;
  if (from.kind == Operand::Kind::immediate) {
    if (is_register(to)) return load_constant(to.base, from.value);
    if (fits_32_bits(from.value)) return emit(ZYDIS_MNEMONIC_MOV, {to, from});
  }
  if (!is_register(to) && !is_register(from)) {
    copy(reg(rax), from);
    return copy(to, reg(rax));
  }
  if (is_vector(to) && is_vector(from)) return emit(ZYDIS_MNEMONIC_MOVAPS, {to, from});
  emit(is_vector(to) || is_vector(from) ? ZYDIS_MNEMONIC_MOVQ : ZYDIS_MNEMONIC_MOV, {to, from});
}

uint64_t Assembler::jump_if(Condition condition) {
  code_.insert(code_.end(), {0x0f, static_cast<uint8_t>(0x80 + static_cast<int>(condition)), 0, 0, 0, 0});
  ++instruction_count_;
  return here() - 4;
}

void Assembler::bind(uint64_t displacement) { patch(displacement, here()); }

void Assembler::jump(uint64_t target) {
  if (!reaches(target)) return emit(ZYDIS_MNEMONIC_JMP, {pooled(static_cast<int64_t>(target))});
  code_.insert(code_.end(), {0xe9, 0, 0, 0, 0});
  ++instruction_count_;
  patch(here() - 4, target);
}

void Assembler::jump_through_rax() {
  code_.insert(code_.end(), {0xff, 0x20});
  ++instruction_count_;
}

void Assembler::align(unsigned boundary) {
  const size_t padding = -here() % boundary;
  code_.resize(code_.size() + padding);
  ZydisEncoderNopFill(code_.data() + code_.size() - padding, padding);
}

void Assembler::patch(uint64_t displacement, uint64_t target) {
  const auto distance = static_cast<int32_t>(target - (displacement + 4));
  std::memcpy(&code_[displacement - address_], &distance, sizeof distance);
}

Vector<uint8_t> Assembler::finish() {
  align(8);
  std::ranges::sort(pool_uses_, {}, &PoolUse::value);
  for (size_t index = 0; index < pool_uses_.size(); ++index) {
    const PoolUse& use = pool_uses_[index];
    if (index == 0 || use.value != pool_uses_[index - 1].value) {
      const auto bytes = std::bit_cast<std::array<uint8_t, 8>>(use.value);
      code_.insert(code_.end(), bytes.begin(), bytes.end());
    }
    patch(use.displacement, here() - 8);
  }
  return std::move(code_);
}

// clang-format off
ZydisMnemonic set_if(Condition condition) {
  static constexpr std::array mnemonics = {
      ZYDIS_MNEMONIC_SETO, ZYDIS_MNEMONIC_SETNO, ZYDIS_MNEMONIC_SETB,  ZYDIS_MNEMONIC_SETNB,
      ZYDIS_MNEMONIC_SETZ, ZYDIS_MNEMONIC_SETNZ, ZYDIS_MNEMONIC_SETBE, ZYDIS_MNEMONIC_SETNBE,
      ZYDIS_MNEMONIC_SETS, ZYDIS_MNEMONIC_SETNS, ZYDIS_MNEMONIC_SETP,  ZYDIS_MNEMONIC_SETNP,
      ZYDIS_MNEMONIC_SETL, ZYDIS_MNEMONIC_SETNL, ZYDIS_MNEMONIC_SETLE, ZYDIS_MNEMONIC_SETNLE};
  return mnemonics[static_cast<size_t>(condition)];
}

ZydisMnemonic move_if(Condition condition) {
  static constexpr std::array mnemonics = {
      ZYDIS_MNEMONIC_CMOVO, ZYDIS_MNEMONIC_CMOVNO, ZYDIS_MNEMONIC_CMOVB,  ZYDIS_MNEMONIC_CMOVNB,
      ZYDIS_MNEMONIC_CMOVZ, ZYDIS_MNEMONIC_CMOVNZ, ZYDIS_MNEMONIC_CMOVBE, ZYDIS_MNEMONIC_CMOVNBE,
      ZYDIS_MNEMONIC_CMOVS, ZYDIS_MNEMONIC_CMOVNS, ZYDIS_MNEMONIC_CMOVP,  ZYDIS_MNEMONIC_CMOVNP,
      ZYDIS_MNEMONIC_CMOVL, ZYDIS_MNEMONIC_CMOVNL, ZYDIS_MNEMONIC_CMOVLE, ZYDIS_MNEMONIC_CMOVNLE};
  return mnemonics[static_cast<size_t>(condition)];
}
// clang-format on

}  // namespace binsmith::jit
