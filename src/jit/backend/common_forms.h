// Encodes the few instructions that make up most of a trace. Zydis searches its tables for each, which takes ten times
// as long.
#pragma once

#include "jit/backend/assembler.h"

namespace binsmith::jit {

// False, with nothing appended, if it is none of them.
bool append_common(ZydisMnemonic mnemonic, const Operand& first, const Operand& second, Vector<uint8_t>& code);

}  // namespace binsmith::jit
