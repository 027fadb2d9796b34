// Encodes the few instructions that make up most of a trace. Zydis would search its tables for each.
#pragma once

#include "jit/backend/assembler.h"

namespace binsmith::jit {

// False, with nothing appended, if it is none of them.
bool append_common(ZydisMnemonic mnemonic, const Operand& first, const Operand& second, Vector<uint8_t>& code);

}  // namespace binsmith::jit
