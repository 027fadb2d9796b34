// The forms in which x86-64 code holds the offset of a thread-local variable, once a linker has filled it in.
#pragma once

#include <span>

#include "isa/instruction.h"

namespace binsmith::isa {

// A field of 32 bits that may be such an offset.
struct OffsetField {
  Address at = 0;
  int64_t value = 0;
  bool is_sure = false;  // Nothing else produces this form.
  bool is_base = false;  // Something may be added to it.
};

// Other than for the stack guard.
bool uses_thread_pointer(const Instruction& instruction);

// For the instruction that hands a GOT slot to __tls_get_addr: whether it asks for one variable, and not the block.
bool asks_for_one_variable(const Instruction& instruction);

// The offsets count from the thread pointer, or else from the start of the block.
std::vector<OffsetField> offset_fields(std::span<const Instruction> code, bool from_thread_pointer);

}  // namespace binsmith::isa
