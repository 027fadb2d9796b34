// Names for ELF's numbers. One that we do not know is spelled in hex.
#pragma once

#include <cstdint>
#include <string>

namespace binsmith::elf {

std::string file_type_name(uint16_t type);
std::string machine_name(uint16_t machine);
std::string segment_type_name(uint32_t type);
std::string segment_flags_text(uint32_t flags);
std::string dynamic_tag_name(uint64_t tag);

// An `amount` is the size or count of something else in the file. A `setting` is anything else.
enum class DynamicValue : uint8_t { string, address, amount, setting };
DynamicValue dynamic_value_kind(uint64_t tag);

}  // namespace binsmith::elf
