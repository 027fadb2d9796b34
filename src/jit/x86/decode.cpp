#include "jit/x86/decoded.h"
#include "jit/x86/instruction.h"

namespace binsmith::jit {
namespace {

constexpr int64_t hook_signature = 0x6a17;

RegisterSet set_of(ZydisRegister name) {
  const auto number = number_of(name);
  return !number ? 0 : *number >= xmm_low ? whole_xmm(*number - xmm_low) : only(*number);
}

void find_registers(const Decoded& decoded, Instruction& out) {
  out.reads = 0;
  for (const ZydisDecodedOperand& operand : std::span(decoded.operands).first(decoded.instruction.operand_count)) {
    if (operand.type == ZYDIS_OPERAND_TYPE_MEMORY) out.reads |= set_of(operand.mem.base) | set_of(operand.mem.index);
    if (operand.type != ZYDIS_OPERAND_TYPE_REGISTER) continue;
    const RegisterSet set = set_of(operand.reg.value);
    if ((operand.actions & ZYDIS_OPERAND_ACTION_MASK_READ) != 0) out.reads |= set;
    const bool whole = operand.size >= (set >= only(xmm_low) ? 128 : 32);
    if ((operand.actions & ZYDIS_OPERAND_ACTION_WRITE) != 0 && whole) out.overwrites |= set;
  }
  if (decoded.is_zeroing_idiom()) out.reads = 0;

  const ZydisMnemonic mnemonic = decoded.instruction.mnemonic;
  // These keep their destination when the source is zero, and compilers know it.
  if (mnemonic == ZYDIS_MNEMONIC_BSF || mnemonic == ZYDIS_MNEMONIC_BSR) out.overwrites = 0;
  // A retpoline's call seems to return to a loop around this, and really goes on somewhere else.
  if (mnemonic == ZYDIS_MNEMONIC_PAUSE) out.reads = everything;
  if (const ZydisAccessedFlags* used = decoded.instruction.cpu_flags) {
    out.reads |= (used->tested & all_flags) << flags;
    // A shift by a count of zero leaves the flags.
    const ZydisInstructionCategory category = decoded.instruction.meta.category;
    const auto operands = std::span(decoded.operands).first(decoded.instruction.operand_count_visible);
    if ((category == ZYDIS_CATEGORY_SHIFT || category == ZYDIS_CATEGORY_ROTATE) &&
        operands.back().type == ZYDIS_OPERAND_TYPE_REGISTER && operands.back().reg.value == ZYDIS_REGISTER_CL)
      return;
    out.overwrites |= ((used->modified | used->set_0 | used->set_1 | used->undefined) & all_flags) << flags;
  }
}

void find_flow(const Decoded& decoded, Instruction& out) {
  const ZydisDecodedInstruction& instruction = decoded.instruction;
  const ZydisDecodedOperand& first = decoded.operands[0];
  switch (instruction.meta.category) {
    case ZYDIS_CATEGORY_COND_BR: out.flow = Flow::branch; break;
    case ZYDIS_CATEGORY_UNCOND_BR: out.flow = Flow::jump; break;
    case ZYDIS_CATEGORY_CALL: out.flow = Flow::call; break;
    case ZYDIS_CATEGORY_RET: out.flow = Flow::ret; return;
    case ZYDIS_CATEGORY_SYSCALL:
    case ZYDIS_CATEGORY_INTERRUPT:
    case ZYDIS_CATEGORY_XSAVE: out.reads = everything; return;
    default: out.flow = instruction.mnemonic == ZYDIS_MNEMONIC_UD2 ? Flow::stop : Flow::next; return;
  }
  if (first.type == ZYDIS_OPERAND_TYPE_IMMEDIATE) out.target = out.next + first.imm.value.u;
}

void find_hook(const Decoded& decoded, Instruction& out) {
  const ZydisDecodedOperand& operand = decoded.operands[0];
  out.reads = 0;
  if (decoded.instruction.operand_count == 0 || operand.type != ZYDIS_OPERAND_TYPE_MEMORY) return;
  const int64_t code = operand.mem.disp.value;
  if (operand.mem.base == ZYDIS_REGISTER_RSP && operand.mem.index == ZYDIS_REGISTER_RBP && operand.mem.scale == 8) {
    // A branch that traces always take, and the processor never.
    out.hook = Hook::in_traces;
    out.flow = Flow::branch;
    out.target = out.next + static_cast<uint64_t>(code);
    return;
  }
  const int64_t kind = code >> 8 & 0xff;
  if (code >> 16 != hook_signature || kind >= static_cast<int64_t>(Hook::in_traces)) return;

  out.hook = Hook(kind);
  out.next += static_cast<uint64_t>(code & 0xff);
  out.hook_arguments = {number_of(operand.mem.base).value_or(rax), number_of(operand.mem.index).value_or(rax)};
  if (out.hook != Hook::ret && out.hook != Hook::untraced && out.hook != Hook::leave && out.hook != Hook::unshared) {
    out.reads = set_of(operand.mem.base) | set_of(operand.mem.index);
  }
  if (is_junction(out.hook)) out.overwrites = everything & ~callee_saved;
}

}  // namespace

bool Decoded::read(std::span<const uint8_t> code) {
  ZydisDecoder decoder;
  ZydisDecoderInit(&decoder, ZYDIS_MACHINE_MODE_LONG_64, ZYDIS_STACK_WIDTH_64);
  return ZYAN_SUCCESS(ZydisDecoderDecodeFull(&decoder, code.data(), code.size(), &instruction, operands.data()));
}

bool Decoded::is_zeroing_idiom() const {
  switch (instruction.mnemonic) {
    case ZYDIS_MNEMONIC_XOR:
    case ZYDIS_MNEMONIC_SUB:
    case ZYDIS_MNEMONIC_PXOR:
    case ZYDIS_MNEMONIC_XORPS:
    case ZYDIS_MNEMONIC_XORPD:
      return operands[0].type == ZYDIS_OPERAND_TYPE_REGISTER && operands[1].type == ZYDIS_OPERAND_TYPE_REGISTER &&
             operands[0].reg.value == operands[1].reg.value;
    default: return false;
  }
}

std::optional<Register> number_of(ZydisRegister name) {
  const ZydisRegister whole = ZydisRegisterGetLargestEnclosing(ZYDIS_MACHINE_MODE_LONG_64, name);
  if (whole >= ZYDIS_REGISTER_RAX && whole <= ZYDIS_REGISTER_R15) return whole - ZYDIS_REGISTER_RAX;
  if (whole >= ZYDIS_REGISTER_ZMM0 && whole <= ZYDIS_REGISTER_ZMM15) return xmm_low + (whole - ZYDIS_REGISTER_ZMM0);
  return std::nullopt;
}

Instruction decode(std::span<const uint8_t> code, uint64_t address) {
  Instruction out;
  out.address = out.next = address;
  Decoded decoded;
  if (!decoded.read(code)) return out;
  out.length = decoded.instruction.length;
  out.next = address + out.length;
  find_registers(decoded, out);
  find_flow(decoded, out);
  if (decoded.instruction.mnemonic == ZYDIS_MNEMONIC_NOP) find_hook(decoded, out);
  return out;
}

std::string disassemble(std::span<const uint8_t> code, uint64_t address) {
  ZydisDisassembledInstruction result;
  const ZyanStatus status =
      ZydisDisassembleIntel(ZYDIS_MACHINE_MODE_LONG_64, address, code.data(), code.size(), &result);
  return ZYAN_SUCCESS(status) ? result.text : "(bad)";
}

}  // namespace binsmith::jit
