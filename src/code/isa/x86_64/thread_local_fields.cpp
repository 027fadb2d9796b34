#include "isa/thread_local_fields.h"

#include "base/reader.h"
#include "isa/x86_64/parts.h"

namespace binsmith::isa {
namespace {

uint8_t byte_at(const Instruction& instruction, size_t at) {
  return at < instruction.size ? static_cast<uint8_t>(instruction.code[at]) : 0;
}

int64_t field_at(const Instruction& instruction, size_t at) {
  return static_cast<int32_t>(Reader(instruction.bytes().substr(at), "instruction").u32());
}

// Where its %fs prefix is, or npos.
size_t fs_prefix(const Instruction& instruction) {
  const Bytes bytes = instruction.bytes();
  return bytes.substr(0, bytes.find_first_not_of("\x26\x2e\x36\x3e\x64\x65\x66\x67\xf0\xf2\xf3")).find('\x64');
}

// mov $offset, %reg, and then an access of %fs:(%reg).
bool loads_offset_for(const Instruction& load, const Instruction& access) {
  if (byte_at(load, 1) != 0xc7 || byte_at(load, 2) >> 3 != 0x18 || byte_at(access, 0) != 0x64) return false;
  const uint8_t rex = byte_at(access, 1) >> 4 == 4 ? byte_at(access, 1) : 0;
  const size_t opcode = rex != 0 ? 2 : 1;
  const uint8_t modrm = byte_at(access, opcode + (byte_at(access, opcode) == 0x0f ? 2 : 1));
  const int low = byte_at(load, 2) & 7;
  return low != 4 && low != 5 && (modrm & 0xc7) == low && (rex & 1) == (byte_at(load, 0) & 1);
}

uint8_t displacement_of(const Instruction& instruction) {
  const size_t prefix = fs_prefix(instruction);
  if (prefix == Bytes::npos) return instruction.displacement_offset;
  // The decoder tells only of displacements that could be addresses.
  std::string plain(instruction.bytes());
  plain[prefix] = '\x3e';
  return x86::decode(plain, instruction.address).value_or(Instruction()).displacement_offset;
}

}  // namespace

bool uses_thread_pointer(const Instruction& instruction) {
  const bool is_stack_guard = instruction.bytes().ends_with(Bytes("\x25\x28\0\0\0", 5));
  return fs_prefix(instruction) != Bytes::npos && !is_stack_guard;
}

// The ABI's sequence for one variable starts with a spare prefix, and that for the whole block does not.
bool asks_for_one_variable(const Instruction& instruction) { return byte_at(instruction, 0) == 0x66; }

std::vector<OffsetField> offset_fields(std::span<const Instruction> code, bool from_thread_pointer) {
  std::vector<OffsetField> fields;
  for (size_t index = 0; index < code.size(); ++index) {
    const Instruction& instruction = code[index];
    const auto add = [&](uint8_t at, bool is_sure, bool is_base) {
      fields.push_back({instruction.address + at, field_at(instruction, at), is_sure, is_base});
    };
    // An assembler that knew the number would have spent one byte on it.
    const auto is_overlong = [&](uint8_t at) {
      return field_at(instruction, at) >= INT8_MIN && field_at(instruction, at) <= INT8_MAX;
    };

    if (const uint8_t at = displacement_of(instruction); at != 0) {
      const bool has_no_base = (byte_at(instruction, at - 2U) & 0xc7) == 4 && (byte_at(instruction, at - 1U) & 7) == 5;
      const bool is_evex = byte_at(instruction, 0) == 0x62;  // Its short displacements are scaled.
      if (fs_prefix(instruction) == Bytes::npos) {
        add(at, is_overlong(at) && !has_no_base && !is_evex, true);
      } else if (from_thread_pointer) {
        add(at, true, !has_no_base || byte_at(instruction, at - 1U) != 0x25);
      }
    }
    // An offset as an immediate has 64 bits, if only by sign extension.
    if (const uint8_t at = instruction.immediate_offset; at != 0 && byte_at(instruction, 0) >> 3 == 9) {
      const bool is_add =
          byte_at(instruction, 1) == 0x05 || (byte_at(instruction, 1) == 0x81 && byte_at(instruction, 2) >> 3 == 0x18);
      const bool is_loaded =
          from_thread_pointer && index + 1 < code.size() && loads_offset_for(instruction, code[index + 1]);
      add(at, is_loaded || (is_add && is_overlong(at)), true);
    }
  }
  return fields;
}

}  // namespace binsmith::isa
