// Runs an FDE's instructions to the table that they stand for, and turns differences between rows back into
// instructions. That is what lets code be laid out in another order.
#pragma once

#include <string>

#include "elf/unwind.h"

namespace binsmith::elf {

struct Cie {
  Bytes augmentation;
  uint64_t code_alignment = 1;
  int64_t data_alignment = 1;
  uint64_t return_register = 0;
  bool is_personality_indirect = false;
  uint64_t personality = 0;
  Bytes instructions;

  bool is_signal_frame() const { return augmentation.find('S') != Bytes::npos; }
};

// `bytes` are those of `record`, from its length on.
Cie read_cie(Bytes bytes, const FrameRecord& record);

struct FrameRow {
  uint64_t address = 0;  // It holds from here to the next row's.
  uint64_t cfa_register = 0;
  int64_t cfa_offset = 0;
  Bytes cfa_expression;                           // The whole instruction, if one defines the CFA.
  std::vector<std::pair<uint64_t, Bytes>> rules;  // For each register that differs from the CIE, the instruction.
  uint64_t arguments_size = 0;
  bool is_return_signed = false;  // AArch64's pointer authentication.
};

// The first is the CIE's own, and holds nowhere. Throws a FormatError for an instruction that we do not know.
std::vector<FrameRow> frame_rows(const Cie& cie, const FrameRecord& fde);

// Each `shift` is how much lower than the row says the CFA's register is.
void append_transition(std::string& out, const Cie& cie, const FrameRow& from, int64_t from_shift, const FrameRow& to,
                       int64_t to_shift);

// For a CIE whose code alignment is 1.
void append_advance(std::string& out, uint32_t distance);

}  // namespace binsmith::elf
