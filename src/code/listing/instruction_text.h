#pragma once

#include <string>

#include "isa/instruction.h"

namespace binsmith::listing {

// One instruction as "mnemonic operands", for an ELF e_machine that we decode. If `target` is not empty, it stands
// in place of the address, displacement or page offset that encodes the instruction's target, so that the text does not
// depend on where things lie. Threads may call it at once.
std::string instruction_text(uint16_t machine, const isa::Instruction& instruction, std::string_view target);

}  // namespace binsmith::listing
