// Unwind and exception tables of a 64-bit little-endian file: .eh_frame, .eh_frame_hdr and .gcc_except_table.
// Each reader is given the address at which its bytes lie, and throws a FormatError for damage.
#pragma once

#include <optional>
#include <vector>

#include "base/bytes.h"

namespace binsmith::elf {

// A field that holds an address, in whichever encoding.
struct EncodedPointer {
  uint64_t at = 0;
  uint8_t size = 0;
  uint64_t target = 0;  // Zero for a null pointer.
};

// A CIE, which holds what many functions share, or an FDE, which describes one range of code.
struct FrameRecord {
  uint64_t at = 0;
  uint64_t size = 0;            // With its length field.
  std::optional<uint64_t> cie;  // Set in an FDE.
  EncodedPointer code;
  uint64_t code_size = 0;
  EncodedPointer handler;  // A CIE's personality routine, or an FDE's exception table.
  Bytes instructions;

  // Whether the frame is already set up at the first instruction, as in the cold part of a function.
  bool starts_within_frame() const;
};

std::vector<FrameRecord> read_frames(Bytes section, uint64_t address);

struct FrameIndex {
  uint64_t frames = 0;
  std::vector<std::pair<uint64_t, uint64_t>> entries;  // The start of some code, and its FDE.
};

FrameIndex read_frame_index(Bytes section, uint64_t address);

struct ExceptionTable {
  std::vector<uint64_t> landing_pads;
  std::vector<EncodedPointer> types;
};

// `bytes` run from the table to the end of its section. `code` is the start of its FDE's range.
ExceptionTable read_exception_table(Bytes bytes, uint64_t address, uint64_t code);

}  // namespace binsmith::elf
