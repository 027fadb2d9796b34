#include "jit/backend/common_forms.h"

namespace binsmith::jit {
namespace {

bool is_general(const Operand& operand) { return operand.kind == Operand::Kind::reg && operand.base < xmm_low; }
bool is_based(const Operand& operand) { return operand.kind == Operand::Kind::memory && operand.index == nowhere; }
bool fits_8_bits(int64_t value) { return value == static_cast<int8_t>(value); }

// Without a REX prefix, these numbers would mean ah to bh.
bool is_new_byte(const Operand& operand) { return is_general(operand) && operand.size == 1 && operand.base >= rsp; }

void append_number(int64_t value, unsigned size, Vector<uint8_t>& code) {
  for (unsigned at = 0; at < size; ++at) code.push_back(static_cast<uint8_t>(value >> 8 * at));
}

// `field` is a register, or else a number that extends the opcode.
void append_form(uint8_t size, unsigned opcode, const Operand& field, const Operand& other, Vector<uint8_t>& code) {
  const auto put = [&](unsigned byte) { code.push_back(static_cast<uint8_t>(byte)); };
  const unsigned rex = (size == 8 ? 8U : 0U) | field.base / 8U * 4 | other.base / 8U;
  if (rex != 0 || is_new_byte(field) || is_new_byte(other)) put(0x40 | rex);
  if (opcode > 0xff) put(opcode >> 8);
  put(opcode);
  const unsigned registers = field.base % 8U * 8 + other.base % 8U;
  if (is_general(other)) return put(0xc0 | registers);
  const unsigned displacement = other.value == 0 && other.base % 8 != rbp ? 0 : fits_8_bits(other.value) ? 1 : 4;
  put((displacement == 4 ? 0x80 : displacement * 0x40) | registers);
  if (other.base % 8 == rsp) put(0x24);
  append_number(other.value, displacement, code);
}

bool append_with_number(ZydisMnemonic mnemonic, const Operand& first, int64_t number, Vector<uint8_t>& code) {
  if (mnemonic == ZYDIS_MNEMONIC_MOV && is_general(first) &&
      (first.size == 4 || (first.size == 8 && !fits_32_bits(number)))) {
    if (first.size == 8 || first.base >= 8)
      code.push_back(static_cast<uint8_t>(0x40 | (first.size & 8) | first.base / 8));
    code.push_back(static_cast<uint8_t>(0xb8 + first.base % 8));
    append_number(number, first.size, code);
    return true;
  }
  const bool compares = mnemonic == ZYDIS_MNEMONIC_CMP;
  if ((!compares && mnemonic != ZYDIS_MNEMONIC_MOV && mnemonic != ZYDIS_MNEMONIC_TEST) || !fits_32_bits(number))
    return false;
  const bool is_short = compares && first.size > 1 && fits_8_bits(number);
  const unsigned on_bytes = compares ? 0x80 : mnemonic == ZYDIS_MNEMONIC_MOV ? 0xc6 : 0xf6;
  append_form(first.size, is_short ? 0x83 : on_bytes + (first.size > 1 ? 1 : 0), reg(compares ? 7 : 0), first, code);
  append_number(number, is_short || first.size == 1 ? 1 : 4, code);
  return true;
}

}  // namespace

bool append_common(ZydisMnemonic mnemonic, const Operand& first, const Operand& second, Vector<uint8_t>& code) {
  const auto is_plain = [](const Operand& it) { return is_general(it) || (is_based(it) && fits_32_bits(it.value)); };
  if (!is_plain(first) || first.size == 2) return false;
  if (second.kind == Operand::Kind::immediate) return append_with_number(mnemonic, first, second.value, code);
  if (!is_plain(second)) return false;
  const bool loads = is_based(second);
  const unsigned variant = (first.size > 1 ? 1U : 0U) | (loads ? 2U : 0U);
  const auto append = [&](unsigned opcode, bool first_is_field) {
    append_form(first.size, opcode, first_is_field ? first : second, first_is_field ? second : first, code);
    return true;
  };
  switch (mnemonic) {
    case ZYDIS_MNEMONIC_MOV: return append(0x88 | variant, loads);
    case ZYDIS_MNEMONIC_CMP: return append(0x38 | variant, loads);
    case ZYDIS_MNEMONIC_TEST: return append(0x84 | (variant & 1), loads);
    case ZYDIS_MNEMONIC_LEA: return append(0x8d, true);
    case ZYDIS_MNEMONIC_MOVZX: return append(second.size == 1 ? 0x0fb6 : 0x0fb7, true);
    default: return false;
  }
}

}  // namespace binsmith::jit
