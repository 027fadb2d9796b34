#pragma once

#include <Zydis/Zydis.h>

#include <array>

#include "isa/isa.h"

namespace binsmith::isa::x86 {

// All that Zydis knows of an instruction. It takes some hundred nanoseconds.
struct Decoded {
  ZydisDecodedInstruction instruction;
  std::array<ZydisDecodedOperand, ZYDIS_MAX_OPERAND_COUNT> operands;

  bool read(Bytes code, bool is_64_bit = true);
};

const ZydisDecoder& decoder();

inline ZydisRegister whole(ZydisRegister part) {
  return ZydisRegisterGetLargestEnclosing(ZYDIS_MACHINE_MODE_LONG_64, part);
}
inline bool is_register(const ZydisDecodedOperand& operand) { return operand.type == ZYDIS_OPERAND_TYPE_REGISTER; }

template <bool is_64_bit>
std::optional<Instruction> decode_in_mode(Bytes code, Address at);
template <bool is_64_bit>
size_t uneventful_size(Bytes code);
inline std::optional<Instruction> decode(Bytes code, Address at) { return decode_in_mode<true>(code, at); }

void complete_offsets(std::span<Instruction> code, bool is_64_bit, const Setting& setting);
std::vector<TableShape> jump_tables(std::span<const Instruction> code, size_t jump);

}  // namespace binsmith::isa::x86
