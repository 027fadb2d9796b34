#pragma once

#include <Zydis/Zydis.h>

#include <array>

#include "isa/isa.h"

namespace binsmith::isa::x86 {

// All that Zydis knows of an instruction. It takes some hundred nanoseconds.
struct Decoded {
  ZydisDecodedInstruction instruction;
  std::array<ZydisDecodedOperand, ZYDIS_MAX_OPERAND_COUNT> operands;

  bool read(Bytes code);
};

const ZydisDecoder& decoder();

inline ZydisRegister whole(ZydisRegister part) {
  return ZydisRegisterGetLargestEnclosing(ZYDIS_MACHINE_MODE_LONG_64, part);
}
inline bool is_register(const ZydisDecodedOperand& operand) { return operand.type == ZYDIS_OPERAND_TYPE_REGISTER; }

std::optional<Instruction> decode(Bytes code, Address at);
std::vector<TableShape> jump_tables(std::span<const Instruction> code, size_t jump);

}  // namespace binsmith::isa::x86
